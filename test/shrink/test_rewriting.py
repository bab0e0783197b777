"""What `devbin shrink` writes: for each linker's layout, after other tools, and for bad input."""

import json
import re
import shutil

import pytest

from formats import samples
from formats.samples import bundle, cubin, fatbin, hsaco, llvm, ptx
from formats.vendor_tools import cuda_library, cuobjdump
from harness import devbin, package, run
from shrink.hand_linked import (
    cubins_in,
    large_cubin,
    link,
    link_for_aarch64,
    registered_fatbins,
    three_gpus,
)

SHARED = ("-shared", "-fPIC")
LLD = ("-B/usr/lib/llvm-22/bin", "-fuse-ld=lld")
LAYOUTS = {
    "library": SHARED,
    "packed relocations": (*SHARED, "-Wl,-z,pack-relative-relocs"),
    "code and data in one segment": (*SHARED, "-Wl,-z,noseparate-code,--hash-style=both"),
    "no PLT": (*SHARED, "-fno-plt", "-Wl,-z,now,-rpath,/nowhere"),
    "control-flow protection": (*SHARED, "-fcf-protection", "-Wl,-z,ibtplt", "-O0", "-g"),
    "64 KiB pages": (*SHARED, "-Wl,-z,max-page-size=65536"),
    "gold": (*SHARED, "-fuse-ld=gold"),
    "lld": (*SHARED, *LLD),
    "program": ("-fPIE", "-pie"),
    "program by lld": ("-fPIE", "-pie", *LLD),
    "program at a fixed address": ("-fno-pie", "-no-pie"),
}


def targets_in(path):
    return re.findall(r"^\S+: ([^,]+),", devbin("inspect", "--list", path).stdout, re.MULTILINE)


def shrunk(file, *flags):
    directory = file.parent / "out"
    summary = devbin("shrink", file, "-o", f"{directory}/", *flags).stdout
    return directory / file.name, summary


def kept_of(tmp_path, container, devices):
    output, _ = shrunk(link(tmp_path, [("registered", container)], *SHARED), "--keep", devices)
    return registered_fatbins(output, tmp_path)[0]


def edits():
    patchelf = package("wheel-tools") / "bin" / "patchelf"
    new_path = "$ORIGIN:/" + "long" * 2000
    return [["strip"], [llvm("llvm-strip")], [patchelf, "--set-rpath", new_path]]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("repack", [(), ("--repack",)], ids=["keep", "repack"])
def test_each_layout_gets_shorter_and_survives_other_tools(tmp_path, layout, repack):
    package("llvm-22")
    units = [("registered", three_gpus(seed)) for seed in range(2)]
    name = "app" if "program" in layout else "libk.so"
    original = link(tmp_path, units, *LAYOUTS[layout], name=name)
    before = original.read_bytes()
    output, summary = shrunk(original, "--keep", "sm_90", *repack)

    assert original.read_bytes() == before
    assert output.stat().st_size < len(before) - 190_000
    assert "6 images" in summary and "-> 2 images" in summary and "left" not in summary
    registered = registered_fatbins(output, tmp_path)
    assert [cubins_in(each) for each in registered] == [[large_cubin("sm_90", s)] for s in range(2)]
    assert run("readelf", "-aW", output).stderr == ""
    for edit in edits():
        copy = shutil.copy(output, output.with_name(f"edited_{name}"))
        assert run(*edit, copy).stderr == ""
        assert registered_fatbins(copy, tmp_path) == registered, edit
        assert targets_in(copy) == ["sm_90", "sm_90"]


@pytest.mark.parametrize("layout", ["library", "lld"])
@pytest.mark.parametrize("path", ["$ORIGIN/../ops.libs", "/long" * 2000], ids=["short", "long"])
@pytest.mark.parametrize("flags", [("--keep", "sm_90"), ("--repack",)])
def test_a_file_that_patchelf_or_devbin_has_rewritten_is_shrunk_again(
    tmp_path, flags, path, layout
):
    original = link(tmp_path, [("registered", three_gpus())], *LAYOUTS[layout])
    run(edits()[2][0], "--add-needed", "libm.so.6", "--set-rpath", path, original)
    first, _ = shrunk(original, "--keep", "sm_80 sm_90")
    second, _ = shrunk(first, *flags)
    run("strip", second)
    assert large_cubin("sm_90") in cubins_in(registered_fatbins(second, tmp_path)[0])


@pytest.mark.parametrize("flags", [("--keep", "sm_90"), ("--repack", "--side-files")])
def test_the_output_is_reproducible(tmp_path, flags):
    original = link(tmp_path, [("registered", three_gpus(seed)) for seed in range(2)], *SHARED)
    outputs = []
    for jobs in 1, 3:
        directory = tmp_path / f"jobs {jobs}"
        devbin("shrink", original, "-o", f"{directory}/", "-j", jobs, *flags)
        outputs.append({path.name: path.read_bytes() for path in directory.iterdir()})
    assert outputs[0] == outputs[1]


PINNED = {
    "unreferenced": "no relocation points at it",
    "read_by_code": "the program reaches it without the vendor's wrapper",
    "in_a_table": "the program reaches it without the vendor's wrapper",
}


@pytest.mark.parametrize("use", PINNED)
@pytest.mark.parametrize("machine", ["library", "program at a fixed address", "aarch64"])
def test_a_fatbin_that_code_may_reach_directly_stays_where_it_is(tmp_path, use, machine):
    units = [("registered", three_gpus()), (use, three_gpus(1)), ("registered", three_gpus())]
    if machine == "aarch64":
        original = link_for_aarch64(tmp_path, units)
    else:
        original = link(
            tmp_path, units, *LAYOUTS[machine], name="k.so" if machine == "library" else "k"
        )
    output, summary = shrunk(original, "--keep", "sm_90")

    assert "left in place: 1 container, 27" in summary and PINNED[use] in summary
    assert output.stat().st_size < original.stat().st_size - 250_000
    pinned = [line for line in run("nm", original).stdout.splitlines() if line.endswith(" data1")]
    assert pinned[0] in run("nm", output).stdout
    run(llvm("llvm-strip") if machine == "aarch64" else "strip", output)
    assert targets_in(output) == ["sm_90", "sm_80", "sm_90", "sm_100", "sm_90"]
    if machine != "aarch64":
        assert cubins_in(registered_fatbins(output, tmp_path)[-1]) == [large_cubin("sm_90")]


@pytest.mark.opt_in
@pytest.mark.parametrize("flags", [("-fPIE", "-pie"), ("-fno-pie", "-no-pie")])
def test_a_program_for_aarch64_runs_under_qemu(tmp_path, flags):
    package("aarch64")
    units = [("registered", three_gpus()), ("read_by_code", three_gpus(1))] * 2
    original = link(tmp_path, units, *flags, name="app", compiler=["aarch64-linux-gnu-gcc"])
    output, _ = shrunk(original, "--keep", "sm_90")
    run("aarch64-linux-gnu-strip", output)
    registered = registered_fatbins(
        output, tmp_path, "qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"
    )
    assert [len(cubins_in(each)) for each in registered] == [1, 3, 1, 3]
    assert output.stat().st_size < original.stat().st_size - 250_000


@pytest.mark.parametrize(
    ("devices", "kept"),
    [
        ("sm_86", ["sm_86"]),
        ("8.9 sm_80", ["sm_80", "sm_86"]),
        ("sm_90", ["sm_90", "sm_90a"]),
        ("sm_120", ["compute_80"]),
    ],
)
def test_each_device_keeps_what_its_driver_would_choose(tmp_path, devices, kept):
    images = {sm: cubin(sm) for sm in ("sm_80", "sm_86", "sm_90", "sm_90a")}
    container = fatbin({**images, "compute_80": ptx("sm_80", "9.0")}, "size")
    (tmp_path / "kept.fatbin").write_bytes(kept_of(tmp_path, container, devices))
    assert sorted(targets_in(tmp_path / "kept.fatbin")) == kept


def test_images_that_were_compressed_together_are_taken_apart(tmp_path):
    container = samples.concatenated_fatbin(
        {sm: large_cubin(sm) for sm in ("sm_80", "sm_90", "sm_100")}, "--compress-all"
    )
    assert cubins_in(kept_of(tmp_path, container, "sm_90")) == [large_cubin("sm_90")]


def test_a_fatbin_with_no_image_for_the_device_keeps_its_smallest(tmp_path):
    other = fatbin({"sm_80": large_cubin("sm_80"), "sm_100": cubin("sm_100")})
    original = link(tmp_path, [("registered", three_gpus()), ("registered", other)], *SHARED)
    output, summary = shrunk(original, "--keep", "sm_90")
    assert "no image for these devices, as before: 1 container" in summary
    assert cubins_in(registered_fatbins(output, tmp_path)[1]) == [cubin("sm_100")]


def test_code_that_the_program_links_by_itself_is_left_whole(tmp_path):
    unlinked = fatbin({sm: cubin(sm, "-c") for sm in ("sm_80", "sm_90")})
    original = link(tmp_path, [("registered", three_gpus()), ("loaded", unlinked)], *SHARED)
    output, summary = shrunk(original, "--keep", "sm_90")
    assert "so the program may link it" in summary
    assert registered_fatbins(output, tmp_path)[1] == unlinked


def test_a_wrapper_that_is_not_only_registered_is_pruned_but_not_repacked(tmp_path):
    original = link(tmp_path, [("registered", three_gpus()), ("loaded", three_gpus(1))], *SHARED)
    output, summary = shrunk(original, "--repack", "--keep", "sm_90")
    assert "1 container" in summary and "may load it without registering it" in summary
    assert cubins_in(registered_fatbins(output, tmp_path)[1]) == [large_cubin("sm_90", 1)]


def test_lto_ir_is_kept_and_reported(tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k(int* p) { *p = 1; }")
    codes = ["-gencode=arch=compute_80,code=[sm_80,sm_90,lto_80]"]
    run(samples.tool("cuda", "nvcc"), "-fatbin", *codes, "k.cu", cwd=tmp_path)
    original = link(tmp_path, [("registered", (tmp_path / "k.fatbin").read_bytes())], *SHARED)
    output, summary = shrunk(original, "--keep", "sm_90")
    assert "LTO IR is kept" in summary
    assert "skipped LTO IR (1 entry)" in devbin("inspect", output).stderr
    assert targets_in(output) == ["sm_90"]


@pytest.mark.parametrize("version", [None, 1, 2, 3])
def test_a_bundle_keeps_each_setting_of_the_features_that_the_device_leaves_open(tmp_path, version):
    targets = ["gfx90a:xnack+", "gfx90a:xnack-", "gfx942", "gfx11-generic"]
    images = {target: hsaco(target) for target in targets}
    content = samples.bundle_v1(bundle(images), "zlib") if version == 1 else bundle(images, version)
    library = link(tmp_path, [("registered", content)], *SHARED, hip=True)

    assert targets_in(shrunk(library, "--keep", "gfx90a:xnack-")[0]) == ["gfx90a:xnack-"]
    output, _ = shrunk(library, "--keep", "gfx90a gfx1101")
    assert targets_in(output) == ["gfx90a:xnack+", "gfx90a:xnack-", "gfx11-generic"]
    run("objcopy", "--dump-section=.hip_fatbin=kept", output, "/dev/null", cwd=tmp_path)
    unbundle = ["--type=bc", "--unbundle", "--input=kept", "--output=image"]
    wanted = "--targets=hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+"
    environment = {"OFFLOAD_BUNDLER_VERBOSE": 1}
    log = run(llvm("clang-offload-bundler"), *unbundle, wanted, cwd=tmp_path, env=environment)
    assert (tmp_path / "image").read_bytes() == images["gfx90a:xnack+"]
    assert version is None or "Hashes match: Yes" in log.stderr


@pytest.mark.parametrize("name", ["libcurand.so", "libcublas.so"])
def test_nvidias_own_libraries_keep_the_cubins_that_cuobjdump_finds(tmp_path, name):
    original, output = cuda_library(name), tmp_path / name
    devbin("shrink", original, "-o", output, "--keep", "sm_90")
    assert output.stat().st_size < 0.45 * original.stat().st_size
    found = []
    for file in original, output:
        directory = tmp_path / str(len(found))
        directory.mkdir()
        cuobjdump("-xelf", "sm_90", file, cwd=directory)
        found.append(sorted(path.read_bytes() for path in directory.iterdir()))
    assert found[0] == found[1] != []
    environment = {"LD_LIBRARY_PATH": original.parent}
    run("python3", "-c", f"import ctypes; ctypes.CDLL({json.dumps(str(output))})", env=environment)


def test_what_cannot_be_repacked_is_refused_with_the_reason(tmp_path):
    def refusal(file):
        message = devbin("shrink", file, "-o", tmp_path / "none", "--repack", status=1).stderr
        assert not any((tmp_path / "none").iterdir())
        return message

    units = [("registered", three_gpus())]
    library = link(tmp_path, units, *SHARED)
    assert "already repacked" in refusal(shrunk(library, "--repack")[0])
    static = link(tmp_path, units, "recorder.c", name="static", runtime=False)
    assert "static CUDA runtime" in refusal(static) and "-cudart shared" in refusal(static)
    call = "void cudaLaunchFromTheFuture(void); cudaLaunchFromTheFuture();"
    assert "imports 'cudaLaunchFromTheFuture'" in refusal(
        link(tmp_path, units, *SHARED, extra=call)
    )
    assert "another machine" in refusal(link_for_aarch64(tmp_path, units))


def test_bad_input_is_named_and_nothing_is_written(tmp_path):
    library = link(tmp_path, [("registered", three_gpus())], *SHARED)
    before = library.read_bytes()
    (tmp_path / "truncated.so").write_bytes(before[:-5000])
    (tmp_path / "signed.so").write_bytes(before + b"signature")
    (tmp_path / "alias.so").symlink_to(library)
    run("cc", "-c", "k.c", cwd=tmp_path)
    keep = ["-o", "out.so", "--keep"]
    for arguments, status, message in [
        (["libk.so", "-o", "out.so"], 2, "pass --keep"),
        (["libk.so", *keep, " "], 2, "--keep is empty"),
        (["libk.so", *keep, "sm_90", "--side-files"], 2, "--side-files needs --repack"),
        (["libk.so", *keep, "sm_75"], 1, "has no image for sm_75"),
        (["libk.so", "-o", "alias.so", "--keep", "sm_90"], 2, "would replace the input"),
        (["libk.so", "-o", ".", "--repack"], 2, "would replace the input"),
        (["libk.so", "-o", "k.o", "--repack"], 2, "pass a directory"),
        (["libk.so", "-o", "out.so", "--repack"], 2, "--repack writes several files"),
        (["libcudart.so.13", *keep, "sm_90"], 4, "nothing to shrink"),
        (["truncated.so", *keep, "sm_90"], 4, "truncated"),
        (["signed.so", *keep, "sm_90"], 4, "data after its ELF content"),
        (["k.o", *keep, "sm_90"], 4, "it is not linked"),
        (["k.c", *keep, "sm_90"], 4, "not a 64-bit ELF file or a wheel"),
    ]:
        assert message in devbin("shrink", *arguments, status=status, cwd=tmp_path).stderr
    assert not (tmp_path / "out.so").exists() and library.read_bytes() == before
    warning = devbin("shrink", "libk.so", *keep, "sm_90 gfx942", cwd=tmp_path).stderr
    assert "has no image for gfx942" in warning
