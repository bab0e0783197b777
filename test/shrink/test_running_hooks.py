"""The shim's hooks and the lists of plain calls, against the vendors' libraries and headers."""

import re
from fnmatch import fnmatch
from pathlib import Path

import pytest

from harness import BUILD_DIR, SOURCE_DIR, run
from shrink.built_libraries import (
    cuda_include_directory,
    cuda_library_directory,
    installed,
    system_hip,
)

SHIM = BUILD_DIR / "runtime" / "shim" / "libdevbin_shim.so"
# A library that imports one of these is not repacked.
REJECTED = [
    # They return functions that have no hook.
    "__cudaGetProcAddress",
    "hipGetProcAddress",
    # Their arguments are not documented.
    "__cudaRegisterUnifiedTable",
    "_ZN8hip_impl*",
    # A texture reference may be a registered variable.
    "hipTexRef*",
    # They are for debuggers, profilers and HIP's own compiler.
    "amd_dbgapi_*",
    "hip*Callback",
    "__hipGetPCH",
]
# These only write through such a parameter.
OUTPUT_ONLY = {"cudaGraphKernelNodeGetParams", "hipGraphKernelNodeGetParams", "hipModuleGetTexRef"}
HOST_ADDRESS = re.compile(
    r"void ?\* ?(f|func\w*|symbol\w*|entryFuncAddr|hostFunction)\b"
    r"|(KernelNodeParams|GraphNodeParams|LaunchParams|textureReference) ?\*"
)


def exports(library):
    rows = [line.split() for line in run("nm", "-D", "--defined-only", library).stdout.splitlines()]
    return {name.split("@")[0] for _, kind, name in rows if kind != "A"}


def plain(names):
    return set(run(BUILD_DIR / "test" / "shrink" / "print_plain_calls", *names).stdout.split())


@pytest.fixture(scope="module")
def hooked():
    return {re.sub(r"^devbin_shim\d+_", "", name) for name in exports(SHIM)}


def declarations(vendor):
    """The parameters of each function."""
    header = Path("/usr/include/hip/hip_runtime_api.h")
    if vendor == "cuda":
        header = cuda_include_directory() / "cuda_runtime_api.h"
    text = re.sub(r"/\*.*?\*/|//[^\n]*|__d(v|parm)\(\w*\)", "", header.read_text(), flags=re.S)
    found = re.findall(rf"(?:CUDARTAPI|hipError_t|char\*)\s+({vendor}\w+)\s*\(([^;{{}}]*)\);", text)
    return {name: parameters.split(",") for name, parameters in reversed(found)}


def test_the_shim_needs_only_glibc_and_exports_only_hooks():
    dynamic = run("readelf", "--dynamic", SHIM).stdout
    for needed in re.findall(r"NEEDED.*\[(.*)\]", dynamic):
        assert re.match(r"lib(c|m|dl|pthread)\.so|ld-linux", needed)
    assert "NODELETE" in dynamic and not re.search("SONAME|R(UN)?PATH", dynamic)
    assert all(re.match(r"devbin_shim\d+_(__)?(cuda|hip)", name) for name in exports(SHIM))


@pytest.mark.parametrize("runtime", ["cuda", "hip 5", "hip 6"])
def test_every_export_is_hooked_or_plain_or_rejected(hooked, runtime):
    library = {
        "cuda": lambda: cuda_library_directory() / "libcudart.so",
        "hip 5": system_hip,
        "hip 6": lambda: installed("rocm") / "lib" / "libamdhip64.so",
    }[runtime]()
    names = exports(library)
    assert len(names) > 300
    others = names - hooked - plain(names)
    assert [name for name in others if not any(fnmatch(name, each) for each in REJECTED)] == []


def test_no_hooked_or_unknown_function_is_plain(hooked):
    assert plain([*hooked, "cudaLaunchLater", "hipGraphAddNewNode", "__cudaRegisterMore"]) == set()


@pytest.mark.parametrize("vendor", ["cuda", "hip"])
def test_no_function_that_takes_a_host_address_is_plain(vendor):
    found = declarations(vendor).items()
    names = {name for name, parameters in found if HOST_ADDRESS.search(",".join(parameters))}
    assert f"{vendor}GraphAddKernelNode" in names
    assert plain(names) <= OUTPUT_ONLY


@pytest.mark.parametrize("vendor", ["cuda", "hip"])
def test_each_hook_forwards_every_argument_and_reads_the_right_one(vendor):
    table = (SOURCE_DIR / "runtime" / "shim" / f"{vendor}_hooks.inc").read_text()
    declared = declarations(vendor)
    checked = 0
    for name, count, address in re.findall(r"DEVBIN_USE\((\w+), (\d+), (.*)\)", table):
        if parameters := declared.get(re.sub("_(ptsz|ptds|spt)$", "", name)):
            words = [each for each in parameters for _ in range(2 if "dim3" in each else 1)]
            index = max(index for index, word in enumerate(words) if HOST_ADDRESS.search(word))
            assert int(count) == len(words) and re.search(rf"\ba{index}\b", address), name
            checked += 1
    assert checked > 35
