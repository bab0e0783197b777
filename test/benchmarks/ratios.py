"""A benchmark's result: our figure beside a baseline's, both from the same run."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD_DIR, SOURCE_DIR, package, run

FIRST_RELEASE = "3f7eec0"


@dataclass(frozen=True)
class Row:
    what: str  # Names the baseline too: "`best` pack / smallest fatbin".
    ours: float
    baseline: float
    unit: str  # "s", "ms", "µs", "bytes" or "MiB".
    target: float | None  # The most that ours / baseline may be, if there is a limit.

    @property
    def ratio(self) -> float:
        return self.ours / self.baseline

    @property
    def holds(self) -> bool:
        return self.target is None or self.ratio <= self.target


class Unavailable(Exception):
    """Raised by measure() where the machine lacks what it needs; the text says what."""


def median_seconds(
    *actions: Callable[[], object], runs: int = 5, before: Callable[[], object] = lambda: None
) -> list[float]:
    """Times the actions in turns, so that noise falls on all alike. `before` is not timed."""
    samples: list[list[float]] = [[] for _ in actions]
    for _ in range(runs):
        for action, times in zip(actions, samples, strict=True):
            before()
            start = time.perf_counter()
            action()
            times.append(time.perf_counter() - start)
    return [statistics.median(times) for times in samples]


def input_cache(name: str) -> Path:
    """A directory for inputs that are slow to make. It lasts as long as the build directory."""
    directory = BUILD_DIR / "benchmark-inputs" / name
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def first_release(target: str) -> Path:
    """Its checkout, from the repository's history, with that CMake target built in build/."""
    source = input_cache(FIRST_RELEASE)
    if not (source / "build" / "build.ninja").exists():
        package("first-release")
        run("git", "archive", "-o", source / "source.tar", FIRST_RELEASE, cwd=SOURCE_DIR)
        run("tar", "xf", "source.tar", cwd=source)
        settings = ["-DCMAKE_BUILD_TYPE=Release", "-DBUILD_TESTING=OFF"]
        run("cmake", "-S.", "-Bbuild", "-GNinja", *settings, cwd=source)
    run("cmake", "--build", "build", "--target", target, cwd=source, timeout=None)
    return source
