"""Where the wheel put the tool, the headers and the CMake package."""

from pathlib import Path

from ._errors import Error


def _installed(relative: str) -> Path:
    # Every installation scheme keeps packages below the directory that gets the wheel's data.
    package = Path(__file__).absolute().parent
    for prefix in package.parents:
        if (prefix / relative).is_file():
            return prefix / relative
    raise Error(f"no directory above {package} has {relative}; reinstall devbin's wheel")


def tool_path() -> Path:
    """The `devbin` program."""
    return _installed("bin/devbin")


def include_dir() -> Path:
    """The directory that holds `devbin/devbin.h`."""
    return _installed("include/devbin/devbin.h").parent.parent


def cmake_dir() -> Path:
    """The value for CMake's `devbin_DIR`."""
    return _installed("lib/cmake/devbin/devbin-config.cmake").parent
