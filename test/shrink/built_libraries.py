"""Builds the libraries of libraries/ as their maintainers would, shrinks them, and runs them."""

import functools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD_DIR, devbin, package, run

HERE = Path(__file__).parent
SOURCES = HERE / "libraries"
HOST = BUILD_DIR / "test" / "shrink" / "shrink_host"
NO_KERNEL_IMAGE = -209  # In CUDA and in HIP, as the libraries return it.

CUBINS = ["-gencode=arch=compute_80,code=[sm_80,compute_80]", "-gencode=arch=compute_90,code=sm_90"]
CUDA_FLAVORS = {
    # Before CUDA 13, a template's instances always shared a host address between units.
    "plain": [*CUBINS, "-Xfatbin=-compress-all", "-static-global-template-stub=false"],
    "separable": [*CUBINS, "-rdc=true"],
    # `<<<>>>` calls cudaLaunchKernel_ptsz here, as it does with CUDA 12.
    "per_thread": [*CUBINS, "--default-stream=per-thread", "--legacy-launch-seq"],
}
HIP_FLAVORS = {
    "plain": [],
    "compressed": ["--offload-compress"],
    "managed": ["-DWITH_MANAGED_VARIABLE"],
    "hip5": ["-mcode-object-version=4"],
}
# What each function of the CUDA libraries returns on a GPU, when it is the first to be called.
CUDA_RESULTS = {
    "chevrons": 7,
    "launch": 10,
    "cooperative": 13,
    "extended": 16,
    "attributes": 1024,
    "occupancy": 1,
    "write_constant": 21,
    "read_variable": 11,
    "capture": 19,
    "kernel_node": 22,
    "generic_node": 25,
    "symbol_node": 11,
    "keeps_last_error": 1,
    "managed": 42,
    "second_unit": 9,
}

installed = functools.cache(package)


def cuda_library_directory():
    root = installed("cuda")
    return min([*root.glob("lib*/libcudart.so"), *root.glob("targets/*/lib/libcudart.so")]).parent


def cuda_include_directory():
    root = installed("cuda")
    name = "include/cuda_runtime_api.h"
    return min([*root.glob(name), *root.glob(f"targets/*/{name}")]).parent


def system_hip():
    """Debian's HIP 5."""
    return Path(run("c++", "-print-file-name=libamdhip64.so").stdout.strip()).resolve()


def run_all(commands):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda command: run(*command), commands))


class Libraries:
    """Makes each file once. Tests that change one must copy it first."""

    def __init__(self, directory):
        self.directory = directory
        self.made = {}

    def once(self, key, make):
        if key not in self.made:
            directory = self.directory / f"{key[0]}-{len(self.made)}"
            directory.mkdir(exist_ok=True)
            self.made[key] = make(directory)
        return self.made[key]

    def cuda(self, flavor="plain"):
        def make(directory):
            nvcc = [installed("cuda") / "bin" / "nvcc", "-Xcompiler=-fPIC,-fvisibility=hidden"]
            units = dict.fromkeys(["first", "second"], CUDA_FLAVORS[flavor])
            if flavor == "plain":
                units["old_gpus"] = ["-gencode=arch=compute_75,code=sm_75"]
            objects = {name: directory / f"{name}.o" for name in units}
            run_all(
                [*nvcc, *flags, "-c", SOURCES / f"{name}.cu", "-o", objects[name]]
                for name, flags in units.items()
            )
            link = ["-shared", "-cudart=shared", f"-L{cuda_library_directory()}"]
            link += CUDA_FLAVORS[flavor] if flavor == "separable" else ["--no-device-link"]
            run(*nvcc, *link, *objects.values(), "-o", directory / f"lib{flavor}.so")
            return directory / f"lib{flavor}.so"

        return self.once(("cuda", flavor), make)

    def hip(self, flavor="plain"):
        def make(directory):
            clang = [installed("llvm-22") / "bin" / "clang", "-x", "hip", "-nogpuinc", "-nogpulib"]
            clang += ["--offload-arch=gfx90a,gfx1100,gfx1030", "-mcode-object-version=5", "-O1"]
            clang += ["-fhip-new-launch-api", "-fPIC", "-fvisibility=hidden", *HIP_FLAVORS[flavor]]
            objects = {name: directory / f"{name}.o" for name in ("first", "second")}
            # HIP 6.3 reads no later format of compressed bundle.
            version = ["env", "COMPRESSED_BUNDLE_FORMAT_VERSION=2"]
            run_all(
                [*version, *clang, "-c", SOURCES / f"{name}.hip", "-o", output]
                for name, output in objects.items()
            )
            runtime = system_hip() if flavor == "hip5" else installed("rocm") / "lib/libamdhip64.so"
            # clang exports kernels whatever the visibility, and they would be registered at load.
            (directory / "exports").write_text("{ local: triple; write_nine; __hip_cuid_*; };")
            link = ["c++", "-shared", f"-Wl,--version-script,{directory / 'exports'}"]
            run(*link, *objects.values(), runtime, "-o", directory / f"lib{flavor}.so")
            return directory / f"lib{flavor}.so"

        return self.once(("hip", flavor), make)

    def stand_in(self, name="cudart", major=13):
        """A stand-in for libcudart, which begins the lines that it prints with `name`."""

        def make(directory):
            soname = f"lib{name}.so.{major}"
            (directory / "versions").write_text(f"libcudart.so.{major} {{ global: *cuda*; }};")
            flags = [f'-DRUNTIME_NAME="{name}"', f"-I{cuda_include_directory()}", "-w"]
            flags += [f"-Wl,-soname,{soname},--version-script,{directory / 'versions'},-Bsymbolic"]
            source = HERE / "stand_in_cudart.cc"
            output = directory / soname
            run("c++", "-std=c++20", "-shared", "-fPIC", *flags, source, "-lzstd", "-o", output)
            return output

        return self.once(("stand_in", name, major), make)

    def kept(self, library, devices):
        def make(directory):
            devbin("shrink", library, "-o", directory / library.name, "--keep", devices)
            return directory / library.name

        return self.once(("kept", library, devices), make)

    def repacked(self, library, *flags):
        def make(directory):
            devbin("shrink", library, "-o", directory / "out", "--repack", *flags)
            return directory / "out" / library.name

        return self.once(("repacked", library, flags), make)


@dataclass
class Outcome:
    lines: list[str]
    errors: list[str]

    @property
    def results(self):
        return [int(line.split(" = ")[1]) for line in self.lines if " = " in line]

    def events(self, verb, runtime="cudart"):
        """What follows the verb in each of a stand-in's lines that have it."""
        start = f"{runtime} {verb}"
        return [line.removeprefix(start).strip() for line in self.lines if line.startswith(start)]


def run_steps(*steps, env, loader=(), cwd=None):
    """A path stands for the step that opens it. library_host.cc lists the others."""
    words = [f"open={step}" if isinstance(step, Path) else step for step in steps]
    result = run(*loader, HOST, *words, env=env, cwd=cwd)
    return Outcome(result.stdout.splitlines(), result.stderr.splitlines())


def side_file(library, family):
    (found,) = library.parent.glob(f"*.{family}.dbside")
    return found
