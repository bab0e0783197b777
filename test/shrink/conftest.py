"""The libraries that the tests shrink."""

import shutil

import pytest

from shrink.built_libraries import Libraries


@pytest.fixture(scope="session")
def libraries(tmp_path_factory):
    return Libraries(tmp_path_factory.mktemp("libraries"))


@pytest.fixture
def copy_of(tmp_path_factory):
    """Copies a shrunk library with the files beside it."""

    def copy(library):
        directory = tmp_path_factory.mktemp("copy")
        return shutil.copytree(library.parent, directory, dirs_exist_ok=True) / library.name

    return copy
