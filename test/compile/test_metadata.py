"""What a producer says about its image, and sections for one target of one variant."""

import json
import sys

import pytest

from harness import DEVBIN, devbin, run
from python_programs import PACKAGE_PATH
from simulated_amd import simulator

KERNEL = """#include <devbin/kernel.h>
DEVBIN_KERNEL void k(int* out, int step, uint64_t fixed, int* scratch) {
  if (devbin_thread_id(0) != 0) return;
  int* own = scratch + devbin_block_id(0) * 256;
  *own = step;
  out[devbin_block_id(0)] = devbin_block_size(0) + (int)(fixed >> 32) + *own;
}
"""
PRODUCER = f"""#!/bin/sh -e
'{DEVBIN}' build k.c --targets "$(echo $1 | sed s/gfx/exact:gfx/)" -o "$2.d"
cp "$2.d"/*--* "$2"
cp "$4" "$3"
"""
METADATA = {
    "block": [32],
    "shared_bytes": 256,
    "params": [
        {"name": "out", "type": "int*", "multiple_of": 16},
        {"name": "step", "multiple_of": 4},
    ],
    "trailing_arguments": [100 << 32, {"scratch_bytes_per_block": 1024}],
}


def produce(project, kernel=METADATA, targets="host", **options):
    project.write("k.c", KERNEL)
    project.write("produce.sh", PRODUCER, executable=True)
    text = json.dumps({"attributes": {"TILE": 64, "kind": "a"}, "kernels": {"k": kernel}})
    project.write("facts.json", kernel if isinstance(kernel, str) else text)
    command = "./produce.sh {target} {output} {metadata} facts.json"
    return project.build("--producer", command, "--attribute=kind=b", targets=targets, **options)


def run_k(pack, step=4, *flags, device="host", **options):
    arguments = ["--arg", "i32[3]=0", "--arg", f"i32={step}", "--grid", 3, "--device", device]
    return devbin("run", pack, *arguments, *flags, **options)


@pytest.fixture
def pack(project):
    produce(project, targets="host exact:gfx1100")
    produce(project, targets="host exact:gfx1100")  # From the cache.
    devbin("pack", project.out, "-o", project.root / "k.dbpack")
    return project.root / "k.dbpack"


def test_the_runtime_applies_launch_defaults_and_checks_assumptions(pack, tmp_path):
    assert "136 136 136" in run_k(pack).stdout
    assert "120 120 120" in run_k(pack, 12, "--block", 8).stdout
    assert "argument 2 (step) to be a multiple of 4" in run_k(pack, -6, status=2).stderr
    assert "needs 256 bytes of dynamic" in run_k(pack, 4, "--shared", 16, status=2).stderr
    for device in "hsa:0", "hip:0":
        machine = simulator.environment(tmp_path, ["gfx1100"], [pack])
        assert "136 136 136" in run_k(pack, device=device, env=machine).stdout


def test_python_launches_with_the_defaults(pack):
    program = """
import sys, devbin, numpy
kernel = devbin.Pack(sys.argv[1]).kernel("k")
for options in {}, {"block": None, "shared_bytes": None}, {"block": 8}:
    out = numpy.zeros(1, numpy.int32)
    kernel(out, numpy.int32(4), grid=1, **options)
    print(*out)
"""
    shown = run(sys.executable, "-c", program, pack, env={"PYTHONPATH": PACKAGE_PATH}).stdout
    assert shown.split() == ["136", "136", "112"]


def test_python_checks_a_pointer_to_8_bit_floats(project):
    produce(project, METADATA | {"params": [{"type": "__nv_fp8_e5m2*"}, {}]})
    devbin("pack", project.out, "-o", project.root / "k.dbpack")
    program = """
import devbin, numpy
for kind in numpy.uint8, numpy.float16:
    out = numpy.zeros(4, kind)
    devbin.Pack("k.dbpack").kernel("k")(out, numpy.int32(4), grid=1)
    print(out[0])
"""
    env = {"PYTHONPATH": PACKAGE_PATH}
    result = run(sys.executable, "-c", program, env=env, cwd=project.root, status=1)
    assert result.stdout == "136\n" and "float16; convert it to float8_e5m2" in result.stderr


def test_a_required_block_is_the_default_and_the_only_size(project):
    produce(project, {"required_block": [32], "trailing_arguments": METADATA["trailing_arguments"]})
    pack = project.root / "k.dbpack"
    devbin("pack", project.out, "-o", pack)
    devbin("extract", pack, "-o", project.root / "images")
    devbin("pack", project.root / "images" / "out", "-o", pack)
    assert "136 136 136" in run_k(pack).stdout
    assert "built for blocks of 32 x 1 x 1" in run_k(pack, 4, "--block", 8, status=2).stderr


def test_metadata_survives_packing_again_and_extracting(pack, tmp_path):
    devbin("pack", pack, "-o", tmp_path / "again.dbpack")
    devbin("extract", pack, "-o", tmp_path / "images")
    devbin("pack", tmp_path / "images" / "out", "-o", tmp_path / "extracted.dbpack")
    for name in "again.dbpack", "extracted.dbpack":
        assert (tmp_path / name).read_bytes() == pack.read_bytes()
    image = json.loads(devbin("inspect", "--json", pack).stdout)["images"][0]
    assert image["attributes"] == {"TILE": "64", "kind": "b"}
    old = devbin("pack", pack, "--format-version=1", "-o", tmp_path / "old.dbpack", status=2)
    assert "pack format 1 cannot hold" in old.stderr


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        ("{", "parse error"),
        ('{"kernels": {"j": {}}}', "the image has no kernel 'j'"),
        ({"shared": 1}, "unknown field 'shared'"),
        ({"shared_bytes": -1}, "-1 is not a whole number"),
        ({"block": [0]}, "'block' must be"),
        (
            {"block": [8], "required_block": [16]},
            "'block' is not the size that the kernel requires",
        ),
        ({"trailing_arguments": [0] * 5}, "5 trailing arguments and 4 parameters"),
        ({"trailing_arguments": [1 << 32, 0, 0]}, "from 0 to 4294967295"),
        ({"params": [{}]}, "it lists 1 parameter, and the image has 4"),
        ({"params": [{"multiple_of": 3}, {}, {}, {}]}, "not a power of two"),
        ({"params": [{"type": "int); f("}, {}, {}, {}]}, "is not a C++ type"),
    ],
)
def test_wrong_metadata_fails_the_build(project, kernel, message):
    assert message in produce(project, kernel, status=1).stderr


def values(project, launch, *sections, **options):
    project.kernel(body="*y = V;")
    notes = project.build("k.c", "-DV=1", *sections, targets="host", **options).stderr
    return [launch(project.image("host", name), "k", "i32[1]=0")[0][0] for name in "ab"], notes


def test_a_section_can_be_for_one_target_of_one_variant(project, launch):
    variants = ["--variant=a", "--variant=b"]
    own = ["--for=host@b", "-DV=2", "--for=sm_80@a", "-DV=3"]
    assert values(project, launch, *variants, *own) == ([1, 2], "")

    nested = ["--variant=a", "--for=host", "-DV=2", "--variant=b"]
    results, notes = values(project, launch, *nested)
    assert results == [2, 2] and "sections do not nest" in notes and "write host@a" in notes
    error = project.build("k.c", *variants, "--for=host@c", targets="host", status=2).stderr
    assert "'host@c' is not a target and one of the module's variants" in error
