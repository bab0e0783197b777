"""The wheel brings the tool, the headers and the CMake package into a Python environment."""

import os
import sys

import pytest

from adoption.consumers import CACHED, check_cmake_consumer, git_url_of_working_tree
from harness import devbin, run

pytestmark = pytest.mark.opt_in


@pytest.mark.parametrize("source", ["file", "git"])
def test_pip_installs_what_a_cmake_project_needs(tmp_path, source):
    venv = tmp_path / "my venv"
    run(sys.executable, "-m", "venv", venv)
    pip = [venv / "bin/python", "-m", "pip"]
    build_env = CACHED | {"CCACHE_BASEDIR": tmp_path, "TMPDIR": tmp_path}
    requirement = f"git+{git_url_of_working_tree(tmp_path)}"
    if source == "file":
        run(*pip, "wheel", requirement, "-w", tmp_path, env=build_env)
        (requirement,) = tmp_path.glob("devbin-*-py3-none-linux_*.whl")
    run(*pip, "install", requirement, env=build_env)

    activated = {"PATH": f"{venv}/bin:{os.environ['PATH']}"}
    version = run(venv / "bin/devbin", "--version").stdout
    assert version == devbin("--version").stdout
    assert f"Version: {version.split()[-1]}\n" in run(*pip, "show", "devbin").stdout
    program = check_cmake_consumer(tmp_path, env=activated)
    assert f"devbin_DIR:PATH={venv}/" in (program.parent / "CMakeCache.txt").read_text()
