"""What CTest itself reports of each test."""

from dataclasses import dataclass
from xml.etree import ElementTree

from harness import run


@dataclass
class Outcome:
    verdict: str  # "passed", "failed" or "skipped".
    output: str


def ctest(build, *options, env=None, status=0):
    run("ctest", "--output-junit", "report.xml", *options, cwd=build, env=env, status=status)
    verdicts = {"run": "passed", "fail": "failed", "notrun": "skipped"}
    return {
        case.get("name"): Outcome(verdicts[case.get("status")], case.findtext("system-out"))
        for case in ElementTree.parse(build / "report.xml").iter("testcase")
    }


def verdicts(outcomes):
    return {name: outcome.verdict for name, outcome in outcomes.items()}
