import pytest

from cmake_functions.project import Project


@pytest.fixture
def project(tmp_path, prefix):
    return Project(tmp_path, prefix)
