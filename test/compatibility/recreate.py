"""Writes project/golden with the first release: recreate.py PREFIX

PREFIX is an installation of commit 3f7eec0; the files came from clang 22.1.8 and CUDA 13.0.88.
Never use a later devbin, and never run this to make a test pass: users have files like these.
The manifests hold the hashes of the project's sources, so those must not change either.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from cases import BUILDS, CMAKE_MODULE, PACKS, build_arguments, pack_arguments

PROJECT = Path(__file__).resolve().with_name("project")


def recreate(prefix, scratch):
    project, build = scratch / "project", scratch / "build"
    shutil.copytree(PROJECT, project, symlinks=True, ignore=shutil.ignore_patterns("golden"))

    def run(*command):
        subprocess.run(command, cwd=project, check=True)

    for name in BUILDS:
        run(prefix / "bin/devbin", *build_arguments(name, project, f"golden/{name}"))
    run("cmake", "-GNinja", "-S.", "-B", build, f"-Ddevbin_ROOT={prefix}")
    run("cmake", "--build", build, "--target", f"{CMAKE_MODULE}-update-prebuilt")
    for name in PACKS:
        run(prefix / "bin/devbin", *pack_arguments(name, project / "golden/packs"))
    shutil.rmtree(PROJECT / "golden", ignore_errors=True)
    shutil.copytree(project / "golden", PROJECT / "golden")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        recreate(Path(sys.argv[1]).resolve(), Path(scratch).resolve())
