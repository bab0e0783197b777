"""Libraries as nvcc builds them: link stubs, separable compilation, and code for one SM."""

import json

import pytest

from formats.samples import inspect, make_pack, save, tool
from harness import devbin, run
from ptx_images import ptx_text

SOURCES = {
    "a": 'extern "C" __global__ void a(int* p) { *p = 7; }',
    "b": 'extern "C" __global__ void b(int* p) { *p = 8; }',
    "variable": "__device__ int counter = 1;",
}


def nvcc(*arguments, cwd):
    run(tool("cuda", "nvcc"), "-Xcompiler", "-fPIC", *arguments, cwd=cwd)


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    directory = tmp_path_factory.mktemp("libraries")
    for name, text in SOURCES.items():
        (directory / f"{name}.cu").write_text(text)
    nvcc("-c", "-arch=sm_90", "a.cu", cwd=directory)
    nvcc("-c", "-gencode=arch=compute_80,code=sm_80", "b.cu", "variable.cu", cwd=directory)
    nvcc("-dc", "-arch=sm_90", "a.cu", "-o", "relocatable.o", cwd=directory)
    # With no -arch, nvcc's link step adds an empty image for its default SM.
    nvcc("-shared", "a.o", "-o", "stub.so", cwd=directory)
    nvcc("-shared", "relocatable.o", "-o", "mismatch.so", cwd=directory)
    nvcc("-shared", "-arch=sm_90", "relocatable.o", "-o", "separable.so", cwd=directory)
    run("cc", "-shared", "a.o", "b.o", "-o", "two.so", cwd=directory)
    run("cc", "-shared", "a.o", "variable.o", "-o", "variable.so", cwd=directory)
    return directory


def contents(path):
    return [
        (image["module"], image["target"], [kernel["name"] for kernel in image["kernels"]])
        for image in inspect(path)
    ]


def test_the_link_stub_is_not_required(libraries, tmp_path):
    library = libraries / "stub.so"
    assert ("stub", "sm_75", []) in contents(library)
    assert "not requiring 1 module" in devbin("coverage", library, "--require", "9.0").stderr
    assert devbin("select", library, "--device", "9.0").stdout == "stub.2: sm_90\n"
    devbin("coverage", library, "--require", "7.5", status=1)
    devbin("coverage", library, "--require", "7.5", "--partial", status=1)

    devbin("pack", f"k={library}", "-o", tmp_path / "k.dbpack")
    assert contents(tmp_path / "k.dbpack") == [("k", "compute_90", ["a"]), ("k", "sm_90", ["a"])]


def test_a_module_with_only_variables_is_required(libraries):
    result = devbin("coverage", libraries / "variable.so", "--require", "9.0", status=1)
    assert "'variable.2' has no image for sm_90" in result.stderr


def test_a_device_link_for_the_wrong_sm_fails_everywhere(libraries, tmp_path):
    library = libraries / "mismatch.so"
    devbin("coverage", library, "--require", "9.0", status=1)
    devbin("coverage", library, "--require", "9.0", "--partial", status=1)
    devbin("select", library, "--device", "9.0", status=1)
    assert "unlinked" in devbin("pack", library, "-o", tmp_path / "k.dbpack", status=4).stderr


def test_pack_takes_the_linked_images_of_separable_compilation(libraries, tmp_path):
    library = libraries / "separable.so"
    devbin("coverage", library, "--require", "9.0", "--partial")
    for name, argument in ("separable", library), ("k", f"k={library}"):
        assert "skipped 2 unlinked images" in devbin("pack", argument, "-o", tmp_path / "p").stderr
        assert contents(tmp_path / "p") == [(name, "sm_90", ["a"])]
    devbin("pack", libraries / "relocatable.o", "-o", tmp_path / "p", status=4)


def test_partial_passes_a_gpu_that_runs_some_kernel_and_lists_the_rest(libraries):
    require = ["coverage", libraries / "two.so", "--require"]
    assert "add --partial" in devbin(*require, "9.0", status=1).stderr
    assert devbin(*require, "9.0", "--partial").stdout.endswith(
        "sm_90 (9.0): yes, it runs 1 of 2 kernels. It lacks 1:\n- 1 built for sm_80:\n  - `b`\n"
    )
    rows = json.loads(devbin(*require, "9.0", "--partial", "--json").stdout)["devices"]
    (row,) = (row for row in rows if row["required"])
    assert row["available_kernels"] == 1
    assert row["missing_kernels"] == [{"targets": ["sm_80"], "names": ["b"]}]

    result = devbin(*require, "9.0 7.5", "--partial", status=1)
    assert result.stderr.splitlines()[0].endswith("leaves out sm_75 (7.5)")
    devbin(*require, "9.0", "--partial", "--driver", "12.4", status=1)
    assert "needs --require" in devbin(*require[:2], "--partial", status=2).stderr


def test_partial_tells_apart_the_kernels_of_a_packs_modules(tmp_path):
    modules = {"old": [ptx_text(75).encode()], "new": [ptx_text(90).encode()]}
    result = devbin("coverage", make_pack(tmp_path, modules), "--require", "8.0", "--partial")
    assert result.stdout.endswith("- 1 built for compute_90:\n  - `new: k`\n")


def test_a_tensor_map_parameter_packs_for_several_sms(tmp_path):
    source = """#include <cuda.h>
        extern "C" __global__ void k(const __grid_constant__ CUtensorMap m, const void** o) {
          *o = &m;
        }"""
    path = save(tmp_path, "k.cu", source.encode())
    nvcc("-fatbin", "-gencode=arch=compute_90a,code=[sm_90a,compute_90a]", path, cwd=tmp_path)
    devbin("pack", tmp_path / "k.fatbin", "-o", tmp_path / "k.dbpack")
    params = [image["kernels"][0]["params"] for image in inspect(tmp_path / "k.dbpack")]
    assert [[param["size"] for param in each] for each in params] == [[128, 8], [128, 8]]
    assert params[0][0]["offset"] != params[1][0]["offset"]


def test_reports_stay_short_for_many_modules_and_kernels(tmp_path):
    kernels = {f"kernel_{i}_{'x' * 300}": ["u64"] for i in range(50)}
    arguments = []
    for module in range(40):
        sm = [80, 86, 89, 90][module % 4]
        for name, text in ("a", ptx_text(sm, kernels)), ("b", ptx_text(120, version="8.7")):
            arguments.append(f"m{module}={save(tmp_path, f'{name}{module}.ptx', text.encode())}")
    pack = tmp_path / "k.dbpack"
    notes = devbin("pack", *arguments, "-o", pack).stderr
    assert "and 47 more are missing from compute_120" in notes and "75 more groups" in notes
    assert len(notes) < 2000

    table = devbin("coverage", pack).stdout.splitlines()
    assert max(map(len, table)) <= 100
    assert next(line for line in table if line.startswith("sm_86")).split()[1:4] == [
        "0",
        "20",
        "20",
    ]
    partial = devbin("coverage", pack, "--require", "8.0", "--partial").stdout.splitlines()
    assert "sm_80 (8.0): yes, it runs 500 of 2040 kernels. It lacks 1540:" in partial
    assert len(partial) - len(table) < 15 and max(map(len, partial)) <= 100

    result = devbin("select", pack, "--device", "8.0", status=1)
    assert len(result.stdout.splitlines()) == 10
    assert "30 of 40 modules have no image for sm_80" in result.stderr
    assert len(result.stderr.splitlines()) < 12
