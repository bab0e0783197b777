"""The command line of `build_tools/dev`."""

import argparse
import sys

from . import examples, lint, runners, testing
from .package_sets import PACKAGE_SETS, install
from .reference.generate import run_docs
from .shell import DevError, say


def count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a count")
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="build_tools/dev",
        description="devbin's development tasks. On Debian, each installs what it lacks.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    demo = commands.add_parser("demo", help="build an example, look inside it, and run it")
    demo.set_defaults(run=examples.run_demo)

    test = commands.add_parser("test", help="build once, and run the tests")
    test.add_argument("names", nargs="*", metavar="NAME", help="any part of a test's path or name")
    test.add_argument(
        "-n", "--devices", type=count, metavar="N", help="run only what needs at most N GPUs"
    )
    test.add_argument("--target", help="build and run the GPU tests for this target")
    test.add_argument("--opt-in", action="store_true", help="also run the slow tests")
    test.add_argument(
        "--debug", action="store_true", help="build with symbols, run serially, show all output"
    )
    test.add_argument("--no-build", action="store_true", help="use the last build as it is")
    test.set_defaults(run=testing.run_tests)

    example = commands.add_parser("example", help="build and run one example, or all")
    example.add_argument("name", nargs="?", metavar="NAME", help=", ".join(examples.names()))
    example.set_defaults(run=examples.run_examples)

    linters = commands.add_parser("lint", help="run clang-format, clang-tidy, ruff and mypy")
    linters.add_argument("paths", nargs="*", metavar="PATH", help="from the root; default: all")
    linters.set_defaults(run=lint.run_linters)

    docs = commands.add_parser("docs", help="generate the API reference, in build/docs")
    docs.set_defaults(run=run_docs)

    package = commands.add_parser("install", help="install a package set, and print its directory")
    package.add_argument("name", metavar="NAME", help=", ".join(sorted(PACKAGE_SETS)))
    package.set_defaults(run=lambda name: print(install(name)))

    bench = commands.add_parser("bench", help="run benchmarks beside their baselines")
    bench.add_argument("topics", nargs="*", metavar="TOPIC")
    bench.add_argument("--markdown", action="store_true", help="print the table for the docs")
    bench.set_defaults(run=runners.run_benchmarks)

    fuzz = commands.add_parser("fuzz", help="fuzz the parsers under ASan and UBSan")
    fuzz.add_argument("names", nargs="*", metavar="PARSER")
    fuzz.add_argument("--seconds", type=count, default=600, metavar="N", help="for each parser")
    fuzz.set_defaults(run=runners.run_fuzzers)
    return parser


def main() -> int:
    arguments = vars(make_parser().parse_args())
    try:
        arguments.pop("run")(**arguments)
    except DevError as error:
        if str(error):
            say(f"error: {error}")
        return error.status
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
