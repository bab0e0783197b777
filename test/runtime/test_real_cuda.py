"""The CUDA backend against NVIDIA's own header and driver."""

from pathlib import Path

import pytest

from harness import BUILD_DIR, SOURCE_DIR, devbin, package, run

HERE = Path(__file__).parent
PROGRAMS = BUILD_DIR / "test" / "runtime"
FAULTY_PTX = """
.version 7.0
.target sm_75
.address_size 64
.visible .entry scale() { no_such_instruction; ret; }
"""


def test_our_declarations_agree_with_cuda_h():
    includes = ["-I", SOURCE_DIR, "-isystem", package("cuda") / "include"]
    run("c++", "-std=c++20", "-fsyntax-only", *includes, HERE / "real_cuda" / "declarations.cc")


@pytest.mark.device("cuda")
def test_contexts_streams_and_logs_of_the_real_driver(run_each_case, tmp_path):
    devbin("build", HERE / "guests" / "scale.c", "--targets", "native", "-o", tmp_path / "good")
    devbin("build", HERE / "real_cuda" / "slow.c", "--targets", "native", "-o", tmp_path / "slow")
    (tmp_path / "faulty.ptx").write_text(FAULTY_PTX)
    inputs = ["good=good", "slow=slow", "faulty=faulty.ptx"]
    devbin("pack", *inputs, "--compress", "none", "-o", "k.dbpack", cwd=tmp_path)
    devbin("pack", "good", "-o", "good.dbpack", cwd=tmp_path)
    packs = {"TEST_PACK": tmp_path / "k.dbpack", "TEST_GOOD_PACK": tmp_path / "good.dbpack"}
    run_each_case(PROGRAMS / "cuda_contexts", CUDA_MODULE_LOADING="LAZY", **packs)


def pack_tma(directory, **options):
    targets = ["--targets", "sm_90a sm_100a compute_90a"]
    devbin("build", HERE / "real_cuda" / "tma.cu", *targets, "-o", directory / "tma", **options)
    devbin("pack", directory / "tma", "-o", directory / "all.dbpack")
    (ptx,) = (directory / "tma").glob("*.ptx")
    assert "cp.async.bulk.tensor.2d" in ptx.read_text()
    devbin("pack", ptx, "-o", directory / "ptx.dbpack")


def test_a_tma_kernel_packs_for_several_targets(tmp_path):
    pack_tma(tmp_path, env={"CUDA_PATH": package("cuda")})
    for gpu in ("sm_90", "sm_100"):
        assert devbin("select", tmp_path / "all.dbpack", "--device", gpu).stdout == f"{gpu}a\n"


@pytest.mark.device("cuda")
def test_a_tma_kernel_runs_from_the_cubin_and_from_the_ptx(run_each_case, cuda_sm, tmp_path):
    if cuda_sm != 90:
        pytest.skip(f"needs sm_90; found sm_{cuda_sm}")
    pack_tma(tmp_path)
    for pack, target in [("all.dbpack", "sm_90a"), ("ptx.dbpack", "compute_90a")]:
        run_each_case(PROGRAMS / "cuda_tma", TEST_PACK=tmp_path / pack, TEST_TARGET=target)


@pytest.fixture(scope="module", params=["sm_90", "compute_90"])
def launches_pack(request, cuda_sm, tmp_path_factory):
    if cuda_sm != 90:
        pytest.skip(f"needs sm_90; found sm_{cuda_sm}")
    directory = tmp_path_factory.mktemp("launches")
    source = HERE / "real_cuda" / "launches.cu"
    devbin("build", source, "--targets", request.param, "-o", directory / "images")
    devbin("pack", directory / "images", "-o", directory / "k.dbpack")
    return directory / "k.dbpack"


@pytest.mark.device("cuda")
def test_launch_attributes_streams_and_events(run_each_case, launches_pack):
    run_each_case(PROGRAMS / "cuda_launches", TEST_PACK=launches_pack)


@pytest.mark.device("cuda")
def test_they_are_clean_under_compute_sanitizer(launches_pack):
    program = [PROGRAMS / "cuda_launches", "--gtest_filter=Launches.*"]
    result = run(
        "compute-sanitizer", "--error-exitcode", "1", *program, env={"TEST_PACK": launches_pack}
    )
    assert "[  PASSED  ] 5 tests." in result.stdout


@pytest.mark.device("cuda")
@pytest.mark.parametrize(
    "launch",
    [
        "-e cluster_sums --grid 4 --cluster 2 --arg u32[4] --expect u32[4]=3,3,7,7",
        "-e reverse_grid --grid 3 --cooperative --arg u32[3]=iota --expect u32[3]=2,1,0",
        "-e dependent_step --grid 1 --dependent --arg u32[1]=2 --arg u32=3 --expect u32[1]=65",
    ],
)
def test_run_passes_each_attribute(launches_pack, launch):
    devbin("run", launches_pack, "--block", "1", *launch.split())
