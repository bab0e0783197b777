"""What every scenario needs: where things are, and a way to run programs."""

import os
import subprocess
from pathlib import Path

SOURCE_DIR = Path(__file__).resolve().parent.parent
BUILD_DIR = Path(os.environ.get("DEVBIN_BUILD_DIR", SOURCE_DIR / "build" / "test")).resolve()
DEVBIN = BUILD_DIR / "bin" / "devbin"


def run(*command, status=0, env=None, cwd=None, timeout=900):
    """Runs a command and checks its exit status: a number, or None for any but 0."""
    result = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env={**os.environ, **{key: str(value) for key, value in (env or {}).items()}},
        cwd=cwd,
        timeout=timeout,
        stdin=subprocess.DEVNULL,
    )
    as_expected = result.returncode != 0 if status is None else result.returncode == status
    assert as_expected, f"{command}: status {result.returncode}\n{result.stdout}\n{result.stderr}"
    return result


def devbin(*arguments, **options):
    return run(DEVBIN, *arguments, **options)


def package(name):
    """The directory of a package set of `build_tools/dev install`, installed on first use."""
    return Path(run(SOURCE_DIR / "build_tools" / "dev", "install", name).stdout.splitlines()[-1])
