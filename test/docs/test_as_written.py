"""The README's example and the docs' commands, run as they are written."""

import re
import shutil

import pytest

from adoption.consumers import NO_GPU, environment_of
from docs.pages import Block, blocks_of, matches_shown_output, write_readme_example
from harness import SOURCE_DIR, devbin, run

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in SOURCE_DIR.glob("docs/*.md"))]


# Separates the outputs of a console block's commands.
SEPARATOR = "\x1e"


def steps_of(block):
    """Each command of a console block, with the output that is shown below it."""
    steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block.text, re.M)
    return [step for step in steps if not is_dev_command(step[0])]


def is_dev_command(line):
    """The dev script runs these tests, and has its own."""
    return line.startswith("build_tools/dev ")


def commands_of(block):
    if block.directive in ("file", "not run") or block.language not in ("sh", "console"):
        return ""
    if block.language == "console":
        return "\n".join(f"printf {SEPARATOR}\n{command}" for command, _ in steps_of(block))
    return "\n".join(line for line in block.text.splitlines() if not is_dev_command(line))


def check_block(block, **options):
    status = int(block.argument) if block.directive == "status" else 0
    script = f"exec 2>&1\n{commands_of(block)}"
    output = run("bash", "-eo", "pipefail", "-c", script, status=status, **options).stdout
    if block.language == "console":
        outputs = output.split(SEPARATOR)[1:]
        for (command, shown), actual in zip(steps_of(block), outputs, strict=True):
            assert matches_shown_output(shown, actual), f"`{command}` prints:\n{actual}"


@pytest.fixture(scope="module")
def example(tmp_path_factory, prefix):
    directory = write_readme_example(tmp_path_factory.mktemp("readme") / "my app")
    run("cmake", "-B", "build", "-GNinja", cwd=directory, env=environment_of(prefix))
    run("cmake", "--build", "build", cwd=directory)
    return directory


def test_the_readme_example_runs(example):
    run(example / "build/app", env=NO_GPU)


@pytest.mark.parametrize("page", [page for page in PAGES if any(map(commands_of, blocks_of(page)))])
def test_the_commands_of_a_page_run(page, example, prefix, tmp_path):
    directory = shutil.copytree(example, tmp_path / "page")
    for block in blocks_of(page):
        if block.directive == "file":
            (directory / block.argument).parent.mkdir(parents=True, exist_ok=True)
            (directory / block.argument).write_text(block.text)
        elif commands_of(block):
            check_block(block, cwd=directory, env=environment_of(prefix) | NO_GPU)


def test_the_readme_shows_the_real_message_for_a_missing_image(example):
    (shown,) = [block.text for block in blocks_of("README.md") if "has no image" in block.text]
    device = re.search(r"has no image for (\w+)", shown)[1]
    actual = devbin("select", example / "build/app", "--device", device, status=1).stderr
    assert matches_shown_output(f"...{shown}", actual), actual


@pytest.mark.parametrize("shown", ["a b c\n", "a ...\n", "...\n", "a\n...\nc\n"])
def test_right_or_elided_output_is_accepted(shown):
    check_block(Block("", "", "console", f"$ true\n$ echo a b; echo c >&2\n{shown}"))


@pytest.mark.parametrize("shown", ["", "a b\n", "a b c d\n", "a . c\n", "... b\n"])
def test_wrong_output_is_noticed(shown):
    with pytest.raises(AssertionError, match="prints"):
        check_block(Block("", "", "console", f"$ echo a b c\n{shown}"))


@pytest.mark.parametrize("page", PAGES)
def test_the_links_of_a_page_lead_to_files(page):
    links = re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", (SOURCE_DIR / page).read_text())
    assert [link for link in links if not ((SOURCE_DIR / page).parent / link).exists()] == []


@pytest.mark.parametrize("page", PAGES)
def test_the_anchors_of_a_page_lead_to_headings(page):
    path = SOURCE_DIR / page
    for file, anchor in re.findall(r"\]\(([^):#]*)#([^)]*)\)", path.read_text()):
        text = (path.parent / (file or path.name)).read_text().lower()
        headings = [re.sub(r"[^\w -]", "", line) for line in re.findall(r"^#+ (.*)", text, re.M)]
        assert anchor in [heading.replace(" ", "-") for heading in headings], file


def test_the_readme_links_every_page():
    readme = (SOURCE_DIR / "README.md").read_text()
    assert [page for page in PAGES[1:] if f"]({page}" not in readme] == []
