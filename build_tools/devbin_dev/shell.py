"""Running programs, and printing messages. Standard output is kept for results."""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

SOURCE_DIR = Path(__file__).resolve().parents[2]
JOBS = len(os.sched_getaffinity(0))

# Exit statuses, the same as the devbin tool's.
FAILED, USAGE, MISSING = 1, 2, 3


class DevError(Exception):
    def __init__(self, message: str, status: int = FAILED) -> None:
        super().__init__(message)
        self.status = status


def say(message: str) -> None:
    print(f"dev: {message}", file=sys.stderr, flush=True)


def quote_command(*command: str | Path) -> str:
    return shlex.join(map(str, command))


def succeeds(*command: str | Path, env: Mapping[str, str] | None = None) -> bool:
    """Runs a command in the checkout, with its output shown."""
    sys.stdout.flush()
    return subprocess.run(command, cwd=SOURCE_DIR, env=os.environ | dict(env or {})).returncode == 0


def show(*command: str | Path, env: Mapping[str, str] | None = None) -> None:
    if not succeeds(*command, env=env):
        raise DevError(f"failed: {quote_command(*command)}")


def capture(*command: str | Path) -> str:
    """Runs a command in the checkout and returns its output, or raises an error that shows it."""
    result = subprocess.run(
        command, cwd=SOURCE_DIR, capture_output=True, encoding="utf-8", errors="replace"
    )
    if result.returncode != 0:
        raise DevError(
            f"failed: {quote_command(*command)}\n{result.stdout}{result.stderr}".rstrip()
        )
    return result.stdout
