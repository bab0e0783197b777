"""Everything that devbin's build, tests and benchmarks need from outside, by name."""

import os
from dataclasses import dataclass
from pathlib import Path

from .installers import Apt, Conda, NewerDebs, UnpackedDebs, Venv
from .shell import USAGE, DevError, capture


@dataclass(frozen=True)
class CudaToolkit:
    """The machine's own toolkit where it is CUDA 13 and has these files, else conda-forge's."""

    files: list[str]
    fallback: Conda

    def install(self, name: str) -> Path:
        roots = [os.environ.get("CUDA_PATH"), os.environ.get("CUDA_HOME"), "/usr/local/cuda"]
        for root in filter(None, roots):
            complete = all(Path(root, file).exists() for file in ["bin/nvcc", *self.files])
            if complete and "release 13." in capture(Path(root, "bin/nvcc"), "--version"):
                return Path(root)
        return self.fallback.install(name)


def cuda_from_conda(version: str) -> Conda:
    """nvcc, ptxas, libdevice, CUB and the headers, without conda's own host compiler."""
    parts = ["nvcc-tools", "nvcc-dev_linux-64", "nvvm-tools", "nvvm-impl", "cudart-dev", "cccl"]
    return Conda([f"cuda-{part}={version}" for part in parts])


def llvm(version: int) -> Apt:
    tools = {"clang": "clang", "lld": "ld.lld", "llvm": "llvm-link"}
    packages = {f"{package}-{version}": f"{tool}-{version}" for package, tool in tools.items()}
    return Apt(packages, f"/usr/lib/llvm-{version}")


PACKAGE_SETS: dict[str, Apt | Conda | CudaToolkit | NewerDebs | UnpackedDebs | Venv] = {
    "build": Apt(
        {
            "g++": "c++",
            "cmake": "cmake",
            "ninja-build": "ninja",
            "pkgconf": "pkg-config",
            "libzstd-dev": "include/zstd.h",
            "libxxhash-dev": "include/xxhash.h",
            "liblz4-dev": "include/lz4.h",
            "zlib1g-dev": "include/zlib.h",
            "libminizip-dev": "include/minizip/unzip.h",
            "libmd-dev": "include/sha2.h",
            "libfmt-dev": "include/fmt/format.h",
            "nlohmann-json3-dev": "include/nlohmann/json.hpp",
            "libtomlplusplus-dev": "include/toml++/toml.h",
        }
    ),
    "test": Apt(
        {
            "libgtest-dev": "include/gtest/gtest.h",
            "libgmock-dev": "include/gmock/gmock.h",
            "librapidcheck-dev": "include/rapidcheck.h",
            "libamdhip64-dev": "include/hip/hip_runtime_api.h",
            "clang-tools-22": "clang-offload-bundler-22",
            "libclang-rt-22-dev": "lib/llvm-22/lib/clang/22/lib/*/libclang_rt.fuzzer*",
            "opencl-c-headers": "include/CL/cl.h",
            "python3-dev": "include/python3*/Python.h",
            "ccache": "ccache",
            "sccache": "sccache",
            "redis-server": "redis-server",
            "git": "git",
            "make": "make",
            "meson": "meson",
            "man-db": "man",
            "time": "bin/time",
            "zstd": "zstd",
        }
    ),
    "lint": Apt(
        {"clang-format-22": "clang-format-22", "clang-tidy-22": "clang-tidy-22", "git": "git"}
    ),
    "doxygen": Apt({"doxygen": "doxygen"}),
    "pdoc": Venv(["pdoc==16.0.0"]),
    "llvm-22": llvm(22),
    "llvm-19": llvm(19),
    "mlir": Apt({"mlir-22-tools": "mlir-opt-22"}, "/usr/lib/llvm-22"),
    "aarch64": Apt({"g++-aarch64-linux-gnu": "aarch64-linux-gnu-g++", "qemu-user": "qemu-aarch64"}),
    "aarch64-libs": UnpackedDebs(
        "arm64", ["libzstd1", "libzstd-dev", "libxxhash0", "libxxhash-dev"]
    ),
    # What devbin 0.1.0 needs besides, to be built as a baseline.
    "first-release": Apt({"libcli11-dev": "include/CLI/CLI.hpp"}),
    "pocl": Apt(
        {"pocl-opencl-icd": "lib/*/libpocl.so*", "ocl-icd-opencl-dev": "lib/*/libOpenCL.so"}
    ),
    "cmake4": Venv(["cmake==4.4.4"]),
    "bazel": Conda(["bazel=7.7.1"]),
    # Bazel would download these.
    "bazel-rules": UnpackedDebs("amd64", ["bazel-rules-cc", "bazel-skylib"]),
    "wheel-tools": Venv(["auditwheel==6.8.2", "patchelf==0.19.3.0", "wheel"]),
    # The oldest and the newest that devbin supports.
    "triton-oldest": Venv(["triton==3.5.1", "setuptools"]),
    "triton": Venv(["triton==3.9.0", "setuptools"]),
    "venv": Venv(
        ["pytest==9.2.0", "pytest-xdist==3.9.0", "numpy", "ruff==0.17.8", "mypy==2.5.0"]
        + ["nanobind==3.1.0"]
    ),
    "cuda": CudaToolkit([], cuda_from_conda("13.0")),
    "cuda-libraries": CudaToolkit(
        ["lib64/libcublas.so", "lib64/libcurand.so"],
        Conda(["cuda-version=13.0", "libcublas", "libcurand", "cuda-cudart-static"]),
    ),
    "cuda12": cuda_from_conda("12.9"),
    # For `fatbinary --concat`.
    "cuda13.5": Venv(["nvidia-cuda-nvcc==13.5.37"], with_dependencies=False),
    # For torch/lib/libtorch_cuda.so. It cannot be imported.
    "torch": Venv(["torch==2.11.0"], with_dependencies=False),
    # The interpreter of its Triton, 3.6, fails with NumPy 2.4.
    "pytorch": Venv(["torch==2.11.0", "numpy==2.3.5"]),
    "jax": Venv(["jax==0.10.2", "jaxlib==0.10.2"]),
    "jax-cuda": Venv(["jax[cuda13]==0.10.2"]),
    "cupy": Venv(["cupy-cuda13x==14.2.0"]),
    "cuobjdump": Conda(["cuda-cuobjdump"]),
    # The simulated driver recognizes this release's own kernels.
    "rocm": Conda(["rocm-comgr=6.3.3", "rocr-runtime=6.3.3", "hip-runtime-amd=6.3.3"]),
    # These suites change over time, so no version is pinned.
    "rocm6.4": NewerDebs(["forky"], "libamdhip64-6"),
    "rocm7": NewerDebs(["experimental", "unstable"], "libamdhip64-7"),
    "debian-device-libs": UnpackedDebs("amd64", ["rocm-device-libs"]),
    "rocsparse": UnpackedDebs("amd64", ["librocsparse0"]),
    "rocm-device-libs": Conda(["rocm-device-libs=6.4.3"]),
}


def install(name: str) -> Path:
    if name not in PACKAGE_SETS:
        known = ", ".join(sorted(PACKAGE_SETS))
        raise DevError(f"unknown package set '{name}'; the sets are: {known}", USAGE)
    return PACKAGE_SETS[name].install(name)
