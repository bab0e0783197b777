"""`dev lint`: the formatters and linters, on every file that git does not ignore."""

from .package_sets import install
from .shell import SOURCE_DIR, DevError, capture, say, succeeds
from .tidy import tidy

C_FAMILY = (".c", ".cc", ".h", ".hpp", ".cu", ".cuh", ".hip")
# Copies of released files, which must stay as they are.
FROZEN = "test/compatibility/first_release/"


def project_files(paths: list[str]) -> list[str]:
    listing = capture("git", "ls-files", "-z", "-co", "--exclude-standard", "--", *paths)
    names = [name for name in listing.split("\0") if not name.startswith(FROZEN)]
    return [name for name in names if (SOURCE_DIR / name).is_file()]


def run_linters(paths: list[str]) -> None:
    install("lint")
    ruff, mypy = (install("venv") / "bin" / tool for tool in ("ruff", "mypy"))
    files = project_files(paths)
    if not files:
        raise DevError(f"no files in {' '.join(paths)}; give paths from the root of the checkout")
    native = [name for name in files if name.endswith(C_FAMILY)]
    python = [name for name in files if name.endswith((".py", ".pyi"))]
    typed = [name for name in python if not name.startswith("test/")]
    results = {
        "clang-format": not native or succeeds("clang-format-22", "-n", "--Werror", *native),
        "ruff format": not python or succeeds(ruff, "format", "--check", *python),
        "ruff": not python or succeeds(ruff, "check", *python),
        "mypy": not typed or succeeds(mypy, *typed),
        "clang-tidy": not native or tidy(native),
    }
    if failed := [linter for linter, passed in results.items() if not passed]:
        raise DevError(f"findings from {', '.join(failed)}")
    say("the linters found nothing")
