"""After any sequence of edits, link changes, builds and kills, `verify` says fresh only if a clean
build gives the same image."""

import os
import random
import shutil
import subprocess

import pytest

from harness import DEVBIN, devbin

SOURCE = """#include "a.h"
#include <b.h>
#if __has_include("optional.h")
#include "optional.h"
#else
#define OPTIONAL 0
#endif"""
FLAGS = ["src/k.c", "-Ifirst", "-Ilib", "--compile-option=@flags"]
# The launcher runs the script `during` once, just after a compiler has read its inputs.
LAUNCHER = '#!/bin/sh\n"$@" || exit\nif mv during taken 2>/dev/null; then . ./taken; fi'


class Session:
    def __init__(self, project, seed, target):
        self.project, self.random, self.target = project, random.Random(seed), target
        project.kernel("src/k.c", "*y = A + B + OPTIONAL + FLAG;", SOURCE)
        for directory in ("lib-1", "lib-2"):
            project.write(f"{directory}/a.h", f"#define A {directory[-1]}\n")
            project.write(f"{directory}/b.h", f"#define B {directory[-1]}0\n")
        project.write("first/unused.h", "")
        project.write("flags", "-DFLAG=0")
        (project.root / "lib").symlink_to("lib-1")
        self.launcher = f"'{project.write('launcher', LAUNCHER, executable=True)}'"

    def change(self):
        """A shell command. Values repeat, so that files also return to an earlier content."""
        pick, value = self.random.choice, self.random.randrange(1, 4) * 100
        name, place = pick("ab"), pick(["lib-1", "lib-2", "first", "src"])
        header = f"echo '#define {name.upper()} {value}'"
        return pick(
            [
                f"{header} > {place}/{name}.h",
                f"{header} > new && touch -d 2001-01-01 new && mv new {place}/{name}.h",
                f"rm -f first/{name}.h src/{name}.h",
                f"ln -sfn {pick(['lib-1', 'lib-2'])} lib",
                f"ln -sfn ../{pick(['lib-1', 'lib-2'])}/{name}.h first/{name}.h",
                "mv lib-1 swap && mv lib-2 lib-1 && mv swap lib-2",
                f"echo '#define OPTIONAL {value}' > {place}/optional.h",
                "rm -f */optional.h",
                f"echo -DFLAG={value} > flags",
            ]
        )

    def build(self, during=":"):
        self.project.write("during", during)
        command = [DEVBIN, "build", *FLAGS, "--targets", self.target, "-o", "out"]
        command += ["--work-dir", self.project.work_directory, "--compiler-launcher", self.launcher]
        status = subprocess.run(command, cwd=self.project.root, capture_output=True).returncode
        (self.project.root / "during").unlink(missing_ok=True)
        return status

    def step(self):
        """Returns what it did, and whether a build ran to its end."""
        change = self.change()
        kind = self.random.choice(["change", "change", "build", "during", "kill"])
        if kind != "build":
            subprocess.run(
                self.change() if kind != "change" else change,
                shell=True,
                cwd=self.project.root,
                check=True,
            )
        if kind == "change":
            return change, False
        during = {"build": ":", "during": change, "kill": f"{change}; kill -9 $PPID"}[kind]
        status = self.build(during)
        assert status == 0 or kind == "kill"
        return f"{kind}: {during}", status == 0

    def is_fresh(self):
        result = subprocess.run([DEVBIN, "verify", self.project.out], capture_output=True)
        return result.returncode == 0

    def clean_image(self, scratch):
        shutil.rmtree(scratch, ignore_errors=True)
        flags = ["--targets", self.target, "-o", scratch / "out", "--work-dir", scratch / "work"]
        (path,) = devbin("build", *FLAGS, *flags, cwd=self.project.root).stdout.splitlines()
        with open(path, "rb") as image:
            return image.read()


SEEDS = range(int(os.environ.get("DEVBIN_TEST_SEEDS", "4")))


@pytest.mark.parametrize("seed", SEEDS)
def test_fresh_means_equal_to_a_clean_build(project, llvm, tmp_path, seed):
    session = Session(project, seed, "gfx90a" if seed % 4 == 0 else "host")
    assert session.build() == 0
    history, verdicts = [], set()
    for _ in range(16):
        action, was_built = session.step()
        history.append(action)
        is_fresh = session.is_fresh()
        verdicts.add(is_fresh)
        assert is_fresh or not was_built, history
        if is_fresh:
            image = project.image(session.target).read_bytes()
            assert image == session.clean_image(tmp_path / "clean"), history
    assert verdicts == {True, False}
