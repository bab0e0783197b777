"""Markdown pages for the CMake functions and the Bazel rules.

Stardoc would need a Bazel build with network access. Starlark has Python's syntax, so `ast` reads
the same docstrings.
"""

import ast
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..shell import DevError

# The tool's table of build settings, by their names in Bazel.
Settings = Mapping[str, Mapping[str, Any]]

PUBLIC_FUNCTION = re.compile(r"((?:^#.*\n)*)^(?:function|macro)\((devbin_\w+)", re.M)


def table(columns: list[str], rows: list[list[str]]) -> str:
    def line(cells: list[str]) -> str:
        return (
            "| " + " | ".join(" ".join(cell.replace("|", "\\|").split()) for cell in cells) + " |"
        )

    return "\n".join([line(columns), "|---" * len(columns) + "|", *map(line, rows)])


def settings_table(settings: Settings, spell: Callable[[str], str]) -> str:
    rows = [
        [
            f"`{spell(name)}`",
            row["kind"],
            "no" if row["is_for_module"] else "yes",
            re.sub(r"[<>@]|--", r"\\\g<0>", row["help"]),
        ]
        for name, row in settings.items()
    ]
    return table(["Setting", "Takes", "Also in a section", "Effect"], rows)


def cmake_keyword(attribute: str) -> str:
    return "SOURCES" if attribute == "srcs" else attribute.upper()


def cmake_functions(text: str) -> list[str]:
    """The comment above each public function has its synopsis, an empty line, and its effect."""
    sections = []
    for comment, name in PUBLIC_FUNCTION.findall(text):
        synopsis, _, effect = re.sub(r"^# ?", "", comment, flags=re.M).partition("\n\n")
        if not synopsis.startswith(f"{name}(") or not effect:
            raise DevError(f"the comment above {name}() needs its synopsis, and then its effect")
        sections.append(f"## {name}\n\n```\n{synopsis}\n```\n\n{effect}")
    return sections


def cmake_page(directory: Path, settings: Settings) -> str:
    files = sorted(directory.glob("*.cmake"))
    sections = sorted(section for file in files for section in cmake_functions(file.read_text()))
    opening = "# CMake {#cmake}\n\n`docs/cmake.md` describes each keyword and variable."
    return (
        "\n\n".join([opening, *sections, "## Settings", settings_table(settings, cmake_keyword)])
        + "\n"
    )


def macro_section(macro: ast.FunctionDef) -> str:
    text = ast.get_docstring(macro)
    if not text:
        raise DevError(f"the macro {macro.name} needs a docstring")
    text, _, result = text.partition("\nReturns:\n")
    text, _, arguments = text.partition("\nArgs:\n")
    items = re.findall(r"^  ([*\w]+): (.*(?:\n    .*)*)", arguments, re.M)
    parameters = [ast.unparse(macro.args).replace("'", '"')]
    if len(parameters[0]) > 80:
        parameters = ["", *(f"    {item}," for item in parameters[0].split(", ")), ""]
    synopsis = "\n".join(parameters)
    parts = [f"## {macro.name}", f"```\n{macro.name}({synopsis})\n```", text]
    if items:
        parts.append(table(["Argument", "Meaning"], [[f"`{name}`", doc] for name, doc in items]))
    if result:
        parts.append(f"Returns: {result.strip()}")
    return "\n\n".join(parts)


def rule_section(name: str, rule: ast.Call) -> str:
    def keywords(call: ast.Call) -> dict[str | None, ast.expr]:
        return {keyword.arg: keyword.value for keyword in call.keywords}

    if "doc" not in keywords(rule):
        raise DevError(f"the rule {name} needs a doc")
    parts = [f"## {name}", ast.literal_eval(keywords(rule)["doc"])]
    if isinstance(attributes := keywords(rule).get("attrs"), ast.Dict):
        rows = [
            [
                f"`{key.value!s}`",
                ast.unparse(value.func).removeprefix("attr."),
                ast.literal_eval(keywords(value)["doc"]),
            ]
            for key, value in zip(attributes.keys, attributes.values, strict=True)
            if isinstance(key, ast.Constant) and isinstance(value, ast.Call)
            if "doc" in keywords(value)
        ]
        parts.append(table(["Attribute", "Type", "Meaning"], rows))
    return "\n\n".join(parts)


def bazel_definitions(text: str) -> dict[str, str]:
    """A section for each macro and rule whose name begins with `devbin_`."""
    sections = {}
    for node in ast.parse(text).body:
        match node:
            case ast.FunctionDef(name=name) if name.startswith("devbin_"):
                sections[name] = macro_section(node)
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("rule")) as rule):
                if name.startswith("devbin_"):
                    sections[name] = rule_section(name, rule)
    return sections


def bazel_page(directory: Path, settings: Settings) -> str:
    sections: dict[str, str] = {}
    for file in directory.glob("*.bzl"):
        sections |= bazel_definitions(file.read_text())
    opening = "# Bazel {#bazel}\n\n`docs/bazel.md` says how to load these."
    parts = [opening, *(sections[name] for name in sorted(sections))]
    return "\n\n".join([*parts, "## Settings", settings_table(settings, str)]) + "\n"
