"""The ROCm releases that the scenarios run on."""

import functools
import re
from dataclasses import dataclass

from harness import BUILD_DIR, package

PROGRAM = BUILD_DIR / "test" / "simulated_amd" / "amd_scenarios"

installed = functools.cache(package)


@dataclass(frozen=True)
class Release:
    package_set: str
    library_directory: str
    hip_major: int
    has_own_glibc: bool = False

    def libraries(self):
        return installed(self.package_set) / self.library_directory

    def hip(self):
        return self.libraries() / f"libamdhip64.so.{self.hip_major}"

    def driver(self):
        """The version in the name of HIP's file, as devbin reports it: "rocm-6.3"."""
        return "rocm-" + re.search(r"\.so\.(\d+\.\d+)", self.hip().resolve().name)[1]

    def loader(self):
        """What goes before a program on its command line."""
        return [self.libraries() / "ld-linux-x86-64.so.2"] if self.has_own_glibc else []


ROCM_6_3 = Release("rocm", "lib", 6)
ROCM_6_4 = Release("rocm6.4", "usr/lib/x86_64-linux-gnu", 6, has_own_glibc=True)
ROCM_7 = Release("rocm7", "usr/lib/x86_64-linux-gnu", 7, has_own_glibc=True)
