"""Runs the benchmarks, each beside its baseline, and prints the ratios."""

import argparse
import importlib
import sys
from pathlib import Path

DIRECTORY = Path(__file__).resolve().parent
sys.path.append(str(DIRECTORY.parent))

from ratios import Row, Unavailable  # noqa: E402
from size_chart import size_chart  # noqa: E402

CHART = DIRECTORY.parent.parent / "docs" / "size-chart.svg"
HEADINGS = ["What / baseline", "devbin", "Baseline", "Ratio", "At most", "Holds"]


def quantity(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def cells(row: Row) -> list[str]:
    figures = [quantity(row.ours, row.unit), quantity(row.baseline, row.unit)]
    limit = ["", ""] if row.target is None else [f"{row.target:.3g}", "yes" if row.holds else "no"]
    return [row.what, *figures, f"{row.ratio:.3g}", *limit]


def markdown_table(rows: list[Row]) -> str:
    lines = [HEADINGS, ["---", *["--:"] * 4, "---"], *map(cells, rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def terminal_table(rows: list[Row]) -> str:
    lines = [HEADINGS, *map(cells, rows)]
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([what.ljust(first), *map(str.rjust, figures, others)]) for what, *figures in lines
    )


def main() -> None:
    known = sorted(path.stem.removeprefix("bench_") for path in DIRECTORY.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=", ".join(known))
    parser.add_argument(
        "--markdown", action="store_true", help="print the docs' table, and draw their chart"
    )
    arguments = parser.parse_args()
    for topic in arguments.topics:
        if topic not in known:
            parser.error(f"unknown topic '{topic}'; the topics are: {', '.join(known)}")

    rows: list[Row] = []
    for topic in arguments.topics or known:
        print(f"measuring {topic}", file=sys.stderr)
        try:
            measured = importlib.import_module(f"bench_{topic}").measure()
        except Unavailable as reason:
            print(f"{topic} was not measured: {reason}", file=sys.stderr)
            continue
        rows += measured
        if arguments.markdown and topic == "size":
            CHART.write_text(size_chart([row for row in measured if row.unit == "bytes"]), "utf-8")
    print(markdown_table(rows) if arguments.markdown else terminal_table(rows))


if __name__ == "__main__":
    main()
