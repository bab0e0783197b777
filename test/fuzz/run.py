"""Builds the fuzzer with ASan and UBSan, and runs it on each parser. Findings go to build/fuzz."""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from formats.samples import llvm, save  # noqa: E402
from fuzz.seeds import SEEDS  # noqa: E402
from harness import BUILD_DIR, DEVBIN, SOURCE_DIR, run  # noqa: E402

DIRECTORY = SOURCE_DIR / "build" / "fuzz"
FLAGS = (
    "-O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all "
    "-D_GLIBCXX_ASSERTIONS"
)


def build():
    settings = {
        "CMAKE_BUILD_TYPE": "None",
        "CMAKE_C_COMPILER": llvm("clang"),
        "CMAKE_CXX_COMPILER": llvm("clang++"),
        "CMAKE_CXX_FLAGS": FLAGS,
        "DEVBIN_FUZZ": "ON",
        "DEVBIN_FUZZ_SHIM": BUILD_DIR / "build_tools" / "shim.so",
    }
    flags = [f"-D{name}={value}" for name, value in settings.items()]
    run("cmake", "-S", SOURCE_DIR, "-B", DIRECTORY, "-G", "Ninja", *flags)
    run("cmake", "--build", DIRECTORY, "--target", "fuzz_parsers", "-j", os.cpu_count())


def fuzz(parser, seconds):
    """Prints the outcome, and tells whether it was clean. The corpus is kept for the next run."""
    corpus, log = DIRECTORY / "corpus" / parser, DIRECTORY / f"{parser}.log"
    for index, seed in enumerate(SEEDS[parser]()):
        save(corpus, f"seed-{index}", seed)
    command = [DIRECTORY / "test" / "fuzz" / "fuzz_parsers", f"--parser={parser}", corpus]
    command += [
        f"-max_total_time={seconds}",
        "-timeout=10",
        f"-artifact_prefix={DIRECTORY}/{parser}-",
    ]
    command += ["-print_final_stats=1", "-close_fd_mask=2"]
    with open(log, "w") as output:
        clean = subprocess.run(command, stderr=output, cwd=DIRECTORY).returncode == 0
    text = log.read_text(errors="replace")
    runs = re.search(r"number_of_executed_units: *(\d+)", text)
    edges = re.findall(r" cov: (\d+)", text)
    outcome = "no finding" if clean else f"A FINDING: see {log}"
    counts = f"{int(runs[1]):,} runs, {edges[-1]} edges, " if runs and edges else ""
    print(f"{parser}: {counts}{outcome}", flush=True)
    return clean


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("parsers", nargs="*", help=f"of {', '.join(SEEDS)}; by default, all")
    options.add_argument("--seconds", type=int, default=600, help="for each parser")
    options.add_argument("--jobs", type=int, default=os.cpu_count(), help="parsers at a time")
    arguments = options.parse_args()
    parsers = arguments.parsers or list(SEEDS)
    if unknown := [name for name in parsers if name not in SEEDS]:
        options.error(f"unknown parser '{unknown[0]}'; the parsers are {', '.join(SEEDS)}")
    if {"pack", "columns", "shrink"} & set(parsers) and not DEVBIN.exists():
        options.error(f"these fuzzers need {DEVBIN}; run 'build_tools/dev test' first")
    build()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        outcomes = list(pool.map(lambda parser: fuzz(parser, arguments.seconds), parsers))
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
