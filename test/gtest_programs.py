"""What a GoogleTest program says about its own cases, so that no test lists them by hand."""

from harness import run


def cases_of(program):
    """The full name of each case: "Suite.Name"."""
    cases, suite = [], ""
    for line in run(program, "--gtest_list_tests").stdout.splitlines():
        name = line.partition("#")[0].strip()
        if line.startswith(" "):
            cases.append(suite + name)
        else:
            suite = name
    return cases
