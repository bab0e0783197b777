"""The README's example and the docs' commands, run as they are written."""

import re
import shutil

import pytest

from adoption.consumers import NO_GPU, environment_of
from docs.pages import blocks_of, write_readme_example
from harness import SOURCE_DIR, run

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in SOURCE_DIR.glob("docs/*.md"))]


def commands_of(block):
    if block.directive in ("file", "not run") or block.language not in ("sh", "console"):
        return ""
    typed = re.findall(r"^\$ ((?:.*\\\n)*.*)", block.text, re.M)
    lines = block.text.splitlines() if block.language == "sh" else typed
    # The dev script runs these tests, and has its own.
    return "\n".join(line for line in lines if not line.startswith("build_tools/dev "))


@pytest.fixture(scope="module")
def example(tmp_path_factory, prefix):
    folder = write_readme_example(tmp_path_factory.mktemp("readme") / "my app")
    run("cmake", "-B", "build", "-GNinja", cwd=folder, env=environment_of(prefix))
    run("cmake", "--build", "build", cwd=folder)
    return folder


def test_the_readme_example_runs(example):
    run(example / "build/app", env=NO_GPU)


@pytest.mark.parametrize("page", [page for page in PAGES if any(map(commands_of, blocks_of(page)))])
def test_the_commands_of_a_page_run(page, example, prefix, tmp_path):
    folder = shutil.copytree(example, tmp_path / "page")
    for block in blocks_of(page):
        if block.directive == "file":
            (folder / block.argument).parent.mkdir(parents=True, exist_ok=True)
            (folder / block.argument).write_text(block.text)
        elif commands := commands_of(block):
            status = int(block.argument) if block.directive == "status" else 0
            env = environment_of(prefix) | NO_GPU
            run("bash", "-eo", "pipefail", "-c", commands, cwd=folder, env=env, status=status)


@pytest.mark.parametrize("page", PAGES)
def test_the_links_of_a_page_lead_to_files(page):
    links = re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", (SOURCE_DIR / page).read_text())
    assert [link for link in links if not ((SOURCE_DIR / page).parent / link).exists()] == []
