"""`dev test`: one build, then pytest, which also runs the GoogleTest programs."""

import tempfile
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from xml.etree import ElementTree

from .builds import build_dir, build_with_tests, provide_test_tools
from .package_sets import install
from .shell import JOBS, USAGE, DevError, capture, say, succeeds


@dataclass
class Tally:
    passed: int = 0
    failed: int = 0
    skipped: int = 0

    def add_report(self, junit: Path) -> None:
        for case in ElementTree.parse(junit).iter("testcase"):
            outcomes = {child.tag for child in case}
            if outcomes & {"failure", "error"}:
                self.failed += 1
            elif "skipped" in outcomes:
                self.skipped += 1
            else:
                self.passed += 1

    def conclude(self) -> None:
        print(f"{self.passed} passed, {self.failed} failed, {self.skipped} skipped", flush=True)
        if self.failed:
            raise DevError("")


def select_tests(names: list[str], known: list[str]) -> list[str]:
    for name in names:
        if not any(name.lower() in test.lower() for test in known):
            parts = {part for test in known for part in test.replace("::", "/").split("/")}
            hint = "".join(f"; closest is '{near}'" for near in get_close_matches(name, parts, 1))
            raise DevError(f"no test has '{name}' in its name{hint}", USAGE)
    return [test for test in known if any(name.lower() in test.lower() for name in names)]


def prepare_build(debug: bool, no_build: bool) -> Path:
    name, build_type = ("debug", "Debug") if debug else ("test", "None")
    if not no_build:
        return build_with_tests(name, build_type)
    if not (build_dir(name) / "bin/devbin").exists():
        raise DevError(f"build/{name} is not built yet; run once without --no-build", USAGE)
    provide_test_tools()
    return build_dir(name)


def run_pytest(pytest: list[str], arguments: list[str]) -> Tally:
    tally = Tally()
    with tempfile.TemporaryDirectory() as scratch:
        report, argument_file = Path(scratch, "report.xml"), Path(scratch, "arguments")
        argument_file.write_text("\n".join([f"--junitxml={report}", *arguments]))
        passed = succeeds(*pytest, f"@{argument_file}")
        if report.exists():
            tally.add_report(report)
    if not passed and not tally.failed:
        say("pytest itself failed")
        tally.failed = 1
    return tally


def run_tests(
    names: list[str],
    devices: int | None,
    target: str | None,
    opt_in: bool,
    debug: bool,
    no_build: bool,
) -> None:
    directory = prepare_build(debug, no_build)
    pytest = ["env", f"DEVBIN_BUILD_DIR={directory}", str(install("venv") / "bin/pytest")]
    arguments = ["--continue-on-collection-errors", "-rfE"]
    # A file's tests share fixtures and may depend on their order, so a file stays in one process.
    arguments += ["-vs", "--showlocals"] if debug else [f"-n{JOBS}", "--dist=loadfile"]
    if opt_in:
        arguments.append("--opt-in")
    if devices is not None:
        arguments.append(f"--devices={devices}")
    if target:
        capture(directory / "bin/devbin", "targets", target)
        arguments.append(f"--target={target}")
    if names:
        listing = capture(*pytest, "--collect-only", "-q").splitlines()
        arguments += select_tests(names, [line for line in listing if "::" in line])
    run_pytest(pytest, arguments).conclude()
