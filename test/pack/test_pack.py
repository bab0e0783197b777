"""`devbin pack`: what goes in comes out, and what cannot work is rejected."""

import json
import os
import random
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from harness import DEVBIN, devbin, package, run
from ptx_images import write_ptx, write_ptx_modules
from specified_pack import read_pack

pytestmark = pytest.mark.usefixtures("images")


def chosen(pack, device, *more, status=0):
    return devbin("select", pack, "--device", device, *more, status=status).stdout.strip()


@pytest.mark.parametrize("compression", ["none", "fast", "best"])
def test_every_image_comes_back_byte_for_byte(images, compression):
    devbin("pack", "k", "-o", "k.dbpack", "--compress", compression)
    entries = read_pack("k.dbpack")
    assert {e.target: e.image for e in entries} == {t: p.read_bytes() for t, p in images.items()}
    assert {e.module for e in entries} == {"k"}
    assert all(e.kernels == {"k": [(0, 8)]} for e in entries)

    listed = json.loads(devbin("inspect", "k.dbpack", "--json").stdout)["images"]
    assert {i["target"]: i["size"] for i in listed} == {e.target: len(e.image) for e in entries}
    assert all((i["stored_size"] < i["size"]) == (compression != "none") for i in listed[1:])


def test_the_order_and_place_of_inputs_and_the_number_of_jobs_change_nothing(images):
    devbin("pack", "k", "-o", "first.dbpack", "-j", "1")
    reversed_files = [f"k={path}" for path in reversed(images.values())]
    devbin("pack", *reversed_files, "-o", "other/second.dbpack", "-j", "4")
    devbin("pack", "k", "-o", "plain.dbpack", "--compress", "none")
    devbin("pack", "plain.dbpack", "-o", "plain.dbpack")
    first = Path("first.dbpack").read_bytes()
    assert Path("other/second.dbpack").read_bytes() == Path("plain.dbpack").read_bytes() == first


def test_a_compressed_fatbin_gives_its_bare_cubins(images):
    members = [f"--image3=kind=elf,sm={sm},file={images[f'sm_{sm}']}" for sm in (80, 90)]
    run(package("cuda") / "bin/fatbinary", "--create=a=b.fatbin", "--compress-all", *members)
    devbin("pack", "gemm@small=a=b.fatbin", "a=b.fatbin", "-o", "k.dbpack")
    found = {(e.module, e.variant, e.target): e.image for e in read_pack("k.dbpack")}
    assert found == {
        (*name, target): images[target].read_bytes()
        for name in [("a", ""), ("gemm", "small")]
        for target in ["sm_80", "sm_90"]
    }


def test_two_images_of_one_target_need_variants():
    small, large = write_ptx(Path("a.ptx")), write_ptx(Path("b.ptx"), kernels={"other": []})
    error = devbin("pack", f"m={small}", f"m={large}", "-o", "m.dbpack", status=4).stderr
    assert "two images for compute_75: 'a.ptx' and 'b.ptx'" in error
    assert "MODULE@VARIANT=PATH" in error
    assert not Path("m.dbpack").exists()

    devbin("pack", f"m@small={small}", f"m@large={large}", "-o", "m.dbpack")
    found = {e.variant: e.image for e in read_pack("m.dbpack")}
    assert found == {"small": small.read_bytes(), "large": large.read_bytes()}


def test_one_target_may_have_an_image_for_each_minimum_driver():
    old, new = write_ptx(Path("old.ptx"), version="7.8"), write_ptx(Path("new.ptx"), version="9.0")
    devbin("pack", f"m={new}", f"m={old}", "-o", "m.dbpack")
    assert [e.driver for e in read_pack("m.dbpack")] == ["cuda-11.8", "cuda-13.0"]


@pytest.mark.parametrize("types", [["u32"], ["u64", "u32"], []])
def test_a_kernel_whose_parameters_differ_is_rejected_unless_allowed(types):
    write_ptx(Path("k/other.ptx"), sm=80, kernels={"k": types})
    error = devbin("pack", "k", "-o", "k.dbpack", status=4).stderr
    assert "kernel 'k' of module 'k' has different parameters" in error
    assert "(8 bytes at 0)" in error
    assert "k/other.ptx" in error
    devbin("pack", "k", "-o", "k.dbpack", "--allow-different-params")


def test_variants_may_differ_in_their_parameters():
    write_ptx(Path("k/narrow/k.ptx"), kernels={"k": ["u32"]})
    assert devbin("pack", "k", "-o", "k.dbpack").stderr == ""
    assert [e.kernels for e in read_pack("k.dbpack") if e.variant == "narrow"] == [{"k": [(0, 4)]}]


def test_a_kernel_that_some_images_lack_is_reported(images):
    both = write_ptx(Path("both.ptx"), sm=80, kernels={"k": ["u64"], "extra": []})
    notes = devbin("pack", f"m={both}", f"m={images['sm_90']}", "-o", "m.dbpack").stderr
    assert notes == "devbin: note: module 'm': kernel 'extra' is missing from sm_90\n"


def test_exclusions_and_attributes_reach_the_modules_that_they_name():
    inputs = ["a=k", "b=k", "b@v=k", "-o", "k.dbpack"]
    exclusions = ["--excludes", "b=8.9,GFX1101", "--excludes", "sm_103"]
    attributes = ["--attribute", "url=x:y=z", "--attribute", "b@v:tile=64"]
    devbin("pack", *inputs, *exclusions, *attributes)
    assert chosen("k.dbpack", "sm_89", "--module", "a") == "sm_86"
    chosen("k.dbpack", "sm_89", "--module", "b", status=1)
    chosen("k.dbpack", "gfx1101", "--module", "b@v", status=1)
    chosen("k.dbpack", "sm_103", "--module", "a", status=1)
    for entry in read_pack("k.dbpack"):
        assert entry.attributes == {"url": "x:y=z", **({"tile": "64"} if entry.variant else {})}


def test_an_ascend_image_needs_its_core_kind():
    Path("k.c").write_text("void add(void) {}\n")
    path = Path("ascend--Ascend910B1.o")
    run("cc", "-c", "k.c", "-o", path)
    host_object = path.read_bytes()
    path.write_bytes(host_object[:16] + struct.pack("<HH", 2, 0x1029) + host_object[20:])
    for wrong in [[], ["--attribute", "core=matrix"]]:
        error = devbin("pack", f"m={path}", "-o", "m.dbpack", *wrong, status=4).stderr
        assert "'core' to be one of: aicore vector cube aicpu" in error
    devbin("pack", f"m={path}", "-o", "m.dbpack", "--attribute", "core=cube")
    assert [e.attributes for e in read_pack("m.dbpack")] == [{"core": "cube"}]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["m=absent.cubin"], 4, "cannot read 'absent.cubin'"),
        (["empty"], 4, "holds no image"),
        (["=k"], 2, "empty module or variant"),
        (["m@=k"], 2, "empty module or variant"),
        (["m@a@b=k"], 2, "'a@b' cannot name a variant"),
        (["m@a b/c=k"], 2, "'a b/c' cannot name a variant"),
        (["two\nlines=k"], 2, "'two\\x0alines' cannot name a module"),
        (["a:b=k"], 2, "cannot name a module"),
        (["..=k"], 2, "cannot name a module"),
        (["m" * 201 + "=k"], 2, "cannot name a module"),
        (["k", "--attribute", "k:a:b=c"], 2, "'a:b' cannot be an attribute's key"),
        (["k", "--excludes", ""], 2, "names no GPU"),
        (["k", "--excludes", "k="], 2, "names no GPU"),
        (["k", "-j", "x"], 2, "error: --jobs takes a whole number"),
        (["gemm=k", "--excludes", "gem=sm_80"], 2, "closest is 'gemm'"),
        (["k", "--excludes", "gfx9999z!"], 2, "gfx9999z!"),
        (["k", "--attribute", "core"], 2, "KEY=VALUE"),
        (["k", "--compress", "max"], 2, "best"),
        (["k", "--side-file-dir", "share"], 2, "needs --side-files"),
        (["k", "--side-files", "--side-file-dir", "/usr/share"], 2, "must be relative"),
    ],
)
def test_a_wrong_argument_is_named(arguments, status, message):
    os.mkdir("empty")
    assert message in devbin("pack", *arguments, "-o", "k.dbpack", status=status).stderr
    assert not Path("k.dbpack").exists()


@pytest.mark.parametrize(("output", "message"), [("", "it is empty"), ("new/", "is a directory")])
def test_the_output_must_name_a_file(output, message):
    assert message in devbin("pack", "k", "-o", output, status=2).stderr


def test_the_tool_calls_a_command_a_command():
    assert "a command is required" in devbin(status=2).stderr
    assert "subcommand" not in devbin("--help").stdout.lower()


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_line_of_an_argument_file_needs_no_backslash(end):
    Path("arguments").write_text(f"k{end}-o \\{end}k.dbpack{end}")
    assert "line 2 ends in a backslash" in devbin("pack", "@arguments", status=4).stderr


def test_a_name_that_is_taken_from_a_path_is_made_valid(images):
    os.rename("k", "-my kernels")
    shutil.copy(images["sm_80"], "a:b.cubin")
    devbin("pack", "./-my kernels", "a:b.cubin", "-o", "k.dbpack")
    assert {e.module for e in read_pack("k.dbpack")} == {"_-my_kernels", "a_b"}


def test_extract_and_pack_give_the_same_pack_again():
    names = ["a+b-c.d_E=k", "_@-v.1=k", f"{'m' * 200}@{'v' * 200}=k"]
    marks = ["--excludes", "_=sm_89 gfx1101", "--attribute", "a+b-c.d_E:url=x:y=z"]
    for flags in marks, []:  # The second time, the directories have manifests that no longer hold.
        devbin("pack", *names, *flags, "-o", "first.dbpack")
        devbin("extract", "first.dbpack", "-o", "out")
        devbin("pack", *Path("out").iterdir(), "-o", "second.dbpack")
        assert Path("second.dbpack").read_bytes() == Path("first.dbpack").read_bytes()


def test_an_exclusion_is_stored_only_with_images_that_could_serve_the_device():
    devbin("pack", "k", "-o", "k.dbpack", "--excludes", "sm_89 gfx1101 gfx1199")
    listed = json.loads(devbin("inspect", "k.dbpack", "--json").stdout)["images"]
    assert {i["target"]: i["excludes"] for i in listed if i["excludes"]} == {
        "compute_75": ["sm_89"],
        "sm_80": ["sm_89"],
        "sm_86": ["sm_89"],
        "gfx11-generic": ["gfx1101", "gfx1199"],
    }


def test_an_image_that_is_there_both_bare_and_in_a_fatbin_counts_once():
    write_ptx(Path("source.ptx"))
    options = ["--targets", "sm_80 compute_80", "--excludes", "sm_86", "--attribute", "tile=64"]
    devbin("build", "source.ptx", *options, "--emit", "fatbin", "-o", "built")
    next(Path("built").glob("*.fatbin")).rename("built/unlisted.fatbin")  # Or it is skipped.
    devbin("pack", "built", "-o", "k.dbpack")
    assert [e.attributes for e in read_pack("k.dbpack")] == [{"tile": "64"}] * 2
    chosen("k.dbpack", "sm_86", status=1)


def test_a_stale_image_is_rejected_unless_its_directory_is_shipped_alone():
    source = write_ptx(Path("source.ptx"))
    devbin("build", source, "--targets", "sm_80", "-o", "built")
    write_ptx(source, comment="edited")
    error = devbin("pack", "built", "-o", "k.dbpack", status=1).stderr
    assert "sm_80.cubin' is stale: source.ptx changed; build it again" in error
    source.unlink()
    devbin("pack", "built", "-o", "k.dbpack")


@pytest.mark.parametrize(
    ("name", "used", "loads"),
    [("foo", True, False), ("foo", False, True), ("malloc", True, True), ("cnpX", False, True)]
    + [(name, True, True) for name in ["vprintf", "cudaGraphLaunch", "cnpGetDevice"]],
)
def test_ptx_that_calls_an_absent_function_is_rejected_as_ptxas_rejects_it(name, used, loads):
    call = f"call (r), {name}, (a);" if used else f"/* call {name}; */"
    Path("u.ptx").write_text(
        ".version 8.0\n.target sm_80\n.address_size 64\n"
        f".extern .func (.param .b64 result) {name}(.param .b64 first);\n"
        f".visible .entry k() {{ .param .b64 r; .param .b64 a; {call} ret; }}\n"
    )
    run(package("cuda") / "bin/ptxas", "-arch=sm_80", "u.ptx", status=0 if loads else None)
    error = devbin("pack", "u.ptx", "-o", "u.dbpack", status=0 if loads else 4).stderr
    assert ("uses the function 'foo'" in error) != loads
    devbin("extract", "u.ptx", "-o", "out")


def test_an_input_is_never_taken_for_the_output():
    before = Path("k/k.ptx").read_bytes()
    assert "is not a pack" in devbin("pack", "k", "-o", "k/k.ptx", status=2).stderr
    assert Path("k/k.ptx").read_bytes() == before


def test_a_pack_may_lie_in_the_directory_that_it_is_made_of(images):
    for _ in range(2):
        devbin("pack", "k", "-o", "k/k.dbpack")
        assert len(read_pack("k/k.dbpack")) == len(images)


def test_an_image_over_the_limit_is_rejected_at_once(images):
    shutil.copy(images["sm_80"], "huge.cubin")
    os.truncate("huge.cubin", 2**31 + 1)
    assert "2 GiB" in devbin("pack", "huge.cubin", "-o", "k.dbpack", status=4, timeout=5).stderr


@pytest.mark.opt_in
def test_over_a_million_images_are_rejected_before_any_is_read():
    Path("arguments").write_text("absent\n" * 1_000_001)
    error = devbin("pack", "@arguments", "-o", "k.dbpack", status=4, timeout=60).stderr
    assert "at most 1000000 images" in error


@pytest.mark.opt_in
def test_images_at_the_limit_come_back_from_a_chain(images):
    for target in ["sm_80", "sm_86"]:
        shutil.copy(images[target], f"{target}.cubin")
        os.truncate(f"{target}.cubin", 2**31)
    devbin("pack", "m=sm_80.cubin", "m=sm_86.cubin", "-o", "m.dbpack")
    extracted = devbin("extract", "m.dbpack", "-o", "out").stdout.splitlines()
    for original, copy in zip(["sm_80.cubin", "sm_86.cubin"], extracted, strict=True):
        run("cmp", original, copy)
        os.remove(copy)


def test_a_built_directory_brings_its_manifest_s_exclusions_and_attributes():
    write_ptx(Path("source.ptx"))
    options = ["--targets", "sm_80", "--excludes", "sm_86", "--attribute", "tile=64"]
    devbin("build", "source.ptx", *options, "-o", "built")
    devbin("pack", "built", "-o", "k.dbpack", "--attribute", "stages=2")
    assert [e.attributes for e in read_pack("k.dbpack")] == [{"stages": "2", "tile": "64"}]
    assert chosen("k.dbpack", "sm_89") == "sm_80"
    chosen("k.dbpack", "sm_86", status=1)


@pytest.mark.parametrize("mode", [[], ["--side-files"]])
def test_a_full_disk_leaves_the_old_files(mode):
    devbin("pack", "k", "-o", "out/k.dbpack", *mode)
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    write_ptx(Path("k/k.ptx"), comment=random.Random(1).randbytes(100_000).hex())
    limited = ["bash", "-c", 'trap "" XFSZ; ulimit -f 64; exec "$@"', "bash", DEVBIN]
    error = run(*limited, "pack", "k", "-o", "out/k.dbpack", *mode, status=3).stderr
    assert re.search(r"cannot write .*'out/.*: File too large", error)
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


def test_two_writers_of_one_pack_leave_a_whole_one(images):
    command = [DEVBIN, "pack", "k", "-o", "out/k.dbpack", "--compress"]
    writers = [subprocess.Popen([*command, mode]) for mode in ["none", "best", "fast", "best"]]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert os.listdir("out") == ["k.dbpack"]
    assert len(read_pack("out/k.dbpack")) == len(images)


def test_a_large_image_finds_its_match_far_back_in_its_base():
    comment = random.Random(2).randbytes(6 << 20).hex()
    inputs = [f"m={write_ptx(Path(f'{sm}.ptx'), sm=sm, comment=comment)}" for sm in (75, 80)]
    devbin("pack", *inputs, "-o", "m.dbpack")
    assert Path("m.dbpack").stat().st_size < 7 << 20


def test_thousands_of_images_take_bounded_memory_and_no_other_process():
    arguments = write_ptx_modules(Path("many"), modules=500, targets=4, size=50_000)
    for command in [
        ["pack", f"@{arguments}", "-o", "compressed.dbpack", "-j2"],
        ["pack", f"@{arguments}", "-o", "many.dbpack", "--compress", "none"],
        ["embed", "many.dbpack", "--name", "many", "-o", "generated"],
    ]:
        peak_kib = run("/usr/bin/time", "-f", "%M", DEVBIN, *command, env={"PATH": ""}).stderr
        assert int(peak_kib) < 48 << 10
    assert Path("many.dbpack").stat().st_size > 100_000_000
