"""The code blocks of the README and the docs, for tests that run them as written."""

import re
from dataclasses import dataclass

from harness import SOURCE_DIR

BLOCK = re.compile(r"^(?:<!-- ([a-z ]+): ([^\n]*?) -->\n+)?```(\w*)\n(.*?)^```$", re.M | re.S)


@dataclass
class Block:
    directive: str  # From a comment above the block: "file", "not run" or "status".
    argument: str
    language: str
    text: str


def blocks_of(page):
    return [Block(*parts) for parts in BLOCK.findall((SOURCE_DIR / page).read_text())]


def write_readme_example(directory):
    first = {block.language: block.text for block in reversed(blocks_of("README.md"))}
    opening = "cmake_minimum_required(VERSION 3.25)\nproject(app LANGUAGES C CXX)\n"
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "CMakeLists.txt").write_text(opening + first["cmake"])
    (directory / "saxpy.c").write_text(first["c"])
    (directory / "main.cc").write_text(first["cpp"])
    return directory


def matches_shown_output(shown, actual):
    """`...` in `shown` matches any text. Spacing is ignored: a terminal lays out `ls` itself."""
    pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("..."))
    return re.fullmatch(pattern, " ".join(actual.split())) is not None
