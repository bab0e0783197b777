"""A user's CMake project, made in a temporary directory, that finds the installed package."""

import json
import os
import re
import time
from pathlib import Path

from harness import devbin, run

HERE = Path(__file__).parent
GENERATORS = ["Ninja", "Unix Makefiles"]
NO_GPU_COMPILER = "-DDEVBIN_TOOLS=clang=none;nvcc=/bin/false;ptxas=/bin/false"
GFX90A = "amdgcn-amd-amdhsa--gfx90a.so"
GFX11 = "amdgcn-amd-amdhsa--gfx11-generic.so"

# `app` runs kernels on the CPU; `select` chooses for a GPU. Both link the library `kernels`.
APP = f'add_executable(app "{HERE}/main.c")\ntarget_link_libraries(app PRIVATE kernels)\n'
SELECT = (
    f'add_executable(select "{HERE}/select.c")\ntarget_link_libraries(select PRIVATE kernels)\n'
)


def kernel(value, *includes):
    lines = [f'#include "{name}"\n' for name in includes]
    return f"""#include <devbin/kernel.h>
{"".join(lines)}DEVBIN_KERNEL void answer(int* out) {{ *out = {value}; }}
"""


class Project:
    def __init__(self, directory, prefix):
        self.source = directory / "my project"
        self.binary = directory / "its build"
        self.prefix = prefix
        self.write("k.c", kernel(42))

    def write(self, name, content):
        path = self.source / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists():
            time.sleep(0.02)  # File times advance in ticks; the edit must be later than the build.
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def define(self, body, languages="C"):
        head = f"cmake_minimum_required(VERSION 3.25)\nproject(user {languages})\n"
        self.write("CMakeLists.txt", f"{head}find_package(devbin REQUIRED)\n{body}\n")

    def configure(self, *options, status=0, env=None):
        """Returns all that CMake printed."""
        options = ["-S", self.source, "-B", self.binary, f"-Ddevbin_ROOT={self.prefix}", *options]
        env = {"CMAKE_GENERATOR": os.environ.get("CMAKE_GENERATOR", "Ninja"), **(env or {})}
        result = run("cmake", *options, status=status, env=env)
        return result.stdout + result.stderr

    def build(self, *targets, status=0, env=None):
        options = ["--target", *targets] if targets else []
        result = run("cmake", "--build", self.binary, *options, status=status, env=env)
        return result.stdout + result.stderr

    def make(self, body, *options):
        self.define(body)
        return self.configure(*options) + self.build()

    def answers(self, *modules):
        return [int(line) for line in run(self.binary / "app", *modules).stdout.split()]

    def select(self, *arguments, **options):
        result = run(self.binary / "select", *arguments, **options)
        return result.stdout + result.stderr

    @property
    def pack(self):
        return self.binary / "kernels.devbin/kernels.dbpack"

    def images(self):
        return json.loads(devbin("inspect", "--json", self.pack).stdout)["images"]

    def targets(self):
        return sorted(image["target"] for image in self.images())


def compiled(log):
    """The images whose rules ran in a build's log, as "module target"."""
    return sorted(f"{m} {t}" for t, m in re.findall(r"Building the (\S+) image of (\S+)", log))


def did_nothing(log):
    return not re.search("Building|Taking|Packing|Embedding|Adding|Linking|Configuring", log)
