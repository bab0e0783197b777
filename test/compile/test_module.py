"""What a module says about itself: settings for some targets, support, exclusions and variants."""

import re

import pytest

from harness import devbin, run


@pytest.fixture(autouse=True)
def _kernel(project, monkeypatch, cuda, llvm):
    monkeypatch.setenv("CUDA_PATH", str(cuda))
    project.kernel()


def planned(project, *flags, targets):
    """The compile commands of a dry run, by target."""
    sections = project.build("k.c", *flags, "--dry-run", targets=targets).stdout.split("# out/")[1:]
    return {re.search(r"--(\S+)\.\w+\n", section)[1]: section for section in sections}


def header_of(llvm, image):
    return run(
        llvm / "llvm-readobj", "--file-header", "--notes", "--sections", "--symbols", image
    ).stdout


def test_the_default_list_gets_the_versions_that_reach_furthest(project, llvm):
    devbin("build", "k.c", "-o", "out", "--work-dir", project.work_directory, cwd=project.root)
    assert len(project.targets()) == 13
    for target in (name for name in project.targets() if name.startswith("gfx")):
        facts = header_of(llvm, project.image(target))
        assert f"MACH_AMDGCN_{target.upper().replace('-', '_')} " in facts
        assert f"ABIVersion: {4 if target.endswith('generic') else 3}\n" in facts
        assert re.search(r"\.name: +k\n", facts) and re.search(r"\.size: +8\n", facts)
        assert ".symtab" in facts and "k.kd" in facts
        assert ".comment" not in facts and "num_vgpr" not in facts
    assert ".version 6.3\n.target sm_75\n" in project.image("compute_75").read_text()


def test_family_targets_build_although_clang_rejects_them(project):
    project.build("k.c", targets="sm_100f compute_120f")
    assert ".version 8.8\n.target sm_120f\n" in project.image("compute_120f").read_text()
    assert b"-arch sm_100f" in project.image("sm_100f").read_bytes()


def test_a_pinned_code_object_version_builds_members_in_place_of_a_generic(project, llvm):
    result = project.build("k.c", "--code-object-version", 5, targets="gfx1100 gfx1101")
    assert project.targets() == ["gfx1100", "gfx1101"]
    assert "a generic needs code object v6" in result.stderr
    assert "ABIVersion: 3\n" in header_of(llvm, project.image("gfx1100"))
    failure = project.build("k.c", "--code-object-version", 5, targets="gfx11-generic", status=2)
    assert "v6, and v5 was asked for" in failure.stderr
    for version in [4, 6]:
        project.build("k.c", "--code-object-version", version, targets="gfx90a")
        assert f"ABIVersion: {version - 2}\n" in header_of(llvm, project.image("gfx90a"))


def test_a_wave_size_that_the_target_lacks_is_an_error(project):
    failure = project.build("k.c", "--wave-size", 32, targets="gfx90a", status=2)
    assert "gfx90a does not support wave32" in failure.stderr


def test_macros_name_the_vendor_and_the_target(project):
    checks = {
        "gfx90a:xnack+": "DEVBIN_VENDOR_AMDGPU && DEVBIN_TARGET_GFX90A_XNACK_ON"
        " && DEVBIN_WAVE_SIZE == 64",
        "gfx11-generic": "DEVBIN_TARGET_GFX11_GENERIC && DEVBIN_WAVE_SIZE == 32",
        "compute_90a": "DEVBIN_VENDOR_NVIDIA && DEVBIN_TARGET_COMPUTE_90A && __CUDA_ARCH__ == 900",
        "host": "DEVBIN_VENDOR_HOST",
    }
    flags = []
    for target, check in checks.items():
        flags += [
            "--for",
            target,
            f"-DCHECK=({check}) && sizeof DEVBIN_TARGET == {len(target) + 1}",
        ]
    project.kernel(before='_Static_assert(CHECK, "");')
    project.build("k.c", *flags, targets=" ".join(checks))
    assert project.targets() == sorted(checks)


@pytest.mark.parametrize(
    ("selectors", "expected"),
    [
        ("nvidia-all", "sm_80 sm_90 sm_90a compute_90"),
        ("sm_90", "sm_90 sm_90a compute_90"),
        ("9.0A", "sm_90a"),
        ("gfx90a", "gfx90a_xnack+"),
        ("gfx942", "gfx9-4-generic gfx942"),
        ("exact:gfx942", "gfx942"),
        ("gfx9-4-generic,host", "gfx9-4-generic gfx942 gfx950 host"),
    ],
)
def test_settings_apply_to_the_targets_within_their_selectors(project, selectors, expected):
    targets = "sm_80 sm_90 sm_90a compute_90 gfx90a:xnack+ gfx942 exact:gfx942 exact:gfx950 host"
    commands = planned(project, "--for", selectors, "-DSPECIAL", targets=targets)
    assert [target for target, text in commands.items() if "-DSPECIAL" in text] == expected.split()


@pytest.mark.parametrize(
    ("selectors", "covered", "others"),
    [
        ("sm_120f", "sm_120f sm_121a compute_120f", "sm_120 sm_100f"),
        ("sm_100f", "sm_100a sm_103a sm_103f", "sm_103 sm_120a"),
        ("sm_103f", "sm_103a", "sm_100f sm_100a"),
        ("sm_90a", "sm_90a compute_90a", "sm_90 compute_90"),
        ("sm_80", "compute_80", "sm_86"),
        ("compute_80", "sm_80 compute_80", "sm_75 sm_86 sm_90a compute_120 gfx90a host"),
        ("Ampere", "sm_80 sm_86", "sm_90"),
        ("gfx90a:xnack+", "gfx90a:sramecc+:xnack+", "gfx90a gfx90a:xnack- gfx90a:sramecc+"),
        ("gfx9-4-generic:xnack-", "gfx942:sramecc+:xnack-", "gfx942:xnack+"),
    ],
)
def test_a_section_covers_every_narrower_target(project, selectors, covered, others):
    targets = " ".join(re.sub("^gfx", "exact:gfx", name) for name in f"{covered} {others}".split())
    commands = planned(project, "--for", selectors, "-DSPECIAL", targets=targets)
    special = [target for target, text in commands.items() if "-DSPECIAL" in text]
    assert special == covered.replace(":", "_").split()


def test_sections_apply_in_the_order_written(project):
    project.kernel(body="*y = V;")
    sections = ["--variant", "a", "-DV=11", "--for", "sm_90", "-DV=99", "--variant", "b", "-DV=22"]
    project.build("k.c", *sections, targets="compute_80 compute_90")
    stored = [
        re.search(r", (\d\d);", project.image(target, variant).read_text().split(".entry")[1])[1]
        for variant in "ab"
        for target in ("compute_80", "compute_90")
    ]
    assert stored == ["11", "99", "22", "22"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["k.c", "--for", "sm_90", "-DX", "s.c"], "'s.c' comes after --for"),
        (["--variant", "v", "k.c"], "'k.c' comes after --variant"),
        (["sm_90", "k.c"], "--targets sm_80,sm_90"),
    ],
)
def test_a_word_that_could_be_meant_two_ways_is_rejected(project, words, message):
    assert message in project.build(*words, targets="sm_80", status=2).stderr


def test_an_option_for_one_language_reaches_no_other(project):
    check = 'static_assert(__cplusplus == {}L, "");'
    project.write("k.cu", check.format(202002))
    project.write("k.hip", check.format(201402))
    result = project.build(
        *("k.c", "--cuda-option=-std=c++20", "--hip-option=-std=c++14", "--hip-option=-nogpuinc"),
        *("--for", "sm_90", "--source", "k.cu", "--for", "gfx90a", "--source", "k.hip"),
        targets="sm_80 sm_90 gfx90a host",
    )
    assert result.stderr == ""


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-maxrregcount=32", "-maxrregcount=32"),
        ("--maxrregcount 32", "-maxrregcount=32"),
        ("-Xptxas=-v,-O1", "-v -O1"),
        ("--ptxas-options -O1", "-O1"),
        ("--fmad=false", "--fmad false"),
        ("-lineinfo", "--generate-line-info"),
        ("-G", "-g"),
    ],
)
def test_nvccs_options_for_ptxas_reach_it(project, options, expected):
    project.write("k.cu", "__global__ void cuda() {}")
    flags = [f"--cuda-option={word}" for word in options.split()]
    ran = project.build("k.cu", *flags, "-v", targets="sm_90").stderr
    assert f"/ptxas -arch sm_90 {expected} " in ran


@pytest.mark.parametrize(
    ("option", "hint"), [("-Xptxas=-v", "--ptxas-option"), ("-Wl,-s", "--link-option")]
)
def test_an_option_that_clang_would_ignore_is_rejected(project, option, hint):
    flag = f"--compile-option={option}"
    assert hint in project.build("k.c", flag, targets="sm_90", status=2).stderr


@pytest.mark.parametrize(
    ("target", "option", "effect"),
    [
        ("gfx942", "-amdgpu-kernarg-preload-count=8", "kernarg_preload_length 2"),
        ("compute_80", "-nvptx-prec-divf32=0", "div.approx"),
    ],
)
def test_llvms_options_reach_code_generation(project, target, option, effect):
    project.kernel(body="*y = 3.0f / *y;")
    flags = ["--compile-option=-mllvm", f"--compile-option={option}", "--emit", "isa"]
    project.build("k.c", *flags, targets=target.replace("gfx", "exact:gfx"))
    assert effect in project.image(target).read_text()


@pytest.mark.parametrize(
    ("flags", "targets", "noted"),
    [
        (["--link-option=-s"], "sm_80 sm_90", True),
        (["--link-option=-s"], "sm_90 gfx90a", False),
        (["--link-option=-s", "--relocatable"], "sm_90", False),
        (["--ptxas-option=-v"], "compute_80", True),
        (["--ptxas-option=-v"], "compute_80 sm_80", False),
        (["--ptxas-option=-v"], "gfx90a", False),
        (["--cuda-option=-G"], "sm_90", True),
        (["--hip-option=-g"], "gfx90a", True),
        (["-DN=1", "--producer", "true {output}"], "sm_90", True),
        (["-DN=1", "--producer", "true {output} {definitions}"], "sm_90", False),
        (["--compile-option=-g", "--producer", "true {output}"], "sm_90", True),
        (["--link-option=-s", "--producer", "true {output} {options}"], "gfx90a", True),
    ],
)
def test_a_setting_that_reaches_no_step_is_noted(project, flags, targets, noted):
    notes = project.build("k.c", *flags, "--dry-run", targets=targets).stderr
    assert notes.count(f"{flags[0]} has no effect on") == noted


@pytest.mark.parametrize(("flag", "words"), [("-D1X", "not NAME"), ("--attribute=a:b=c", "no ':'")])
def test_a_malformed_setting_is_rejected_in_any_section(project, flag, words):
    assert words in project.build("k.c", "--for", "sm_90", flag, targets="host", status=2).stderr


def test_each_kind_of_option_reaches_its_tool(project, llvm):
    project.write("tuned.c", '#include "tuned.h"\nDEVBIN_KERNEL void NAME(void) {}')
    project.write("include/tuned.h", "#include <devbin/kernel.h>")
    project.build(
        *("k.c", "-DNAME=replaced", "--ptxas-option=-maxrregcount=40"),
        *("--for", "sm_90", "--source", "tuned.c", "-I", "include", "-DNAME=tuned"),
        *("--for", "amdgpu-all", "--link-option=--defsym=marker=1", "--compile-option=-g"),
        targets="sm_80 sm_90 gfx90a",
    )
    assert (project.kernels("sm_80"), project.kernels("sm_90")) == (["k"], ["k", "tuned"])
    assert b"-maxrregcount 40" in project.image("sm_80").read_bytes()
    facts = header_of(llvm, project.image("gfx90a"))
    assert "Name: marker" in facts and ".debug_info" in facts


@pytest.mark.parametrize(
    ("supports", "targets", "expected"),
    [
        ("sm_90a", "9.0", "sm_90a"),
        ("sm_100f", "10.0 10.3", "sm_100f"),
        ("sm_120f", "12.1a", "sm_121a"),
        ("sm_90a", "compute_90a", "compute_90a"),
        ("sm_90a", "compute_90 sm_90", "sm_90a"),
        ("compute_80", "sm_75 sm_86 compute_75 compute_90", "sm_86 compute_90"),
        ("nvidia-all", "gfx90a sm_90a compute_75", "sm_90a compute_75"),
        ("exact:gfx942", "gfx942 gfx950 gfx90a", "gfx942"),
        ("gfx90a:xnack+", "gfx90a gfx90a:xnack-", "gfx90a_xnack+"),
    ],
)
def test_supported_targets_are_intersected_with_the_requested(project, supports, targets, expected):
    assert list(planned(project, "--supports", supports, targets=targets)) == expected.split()


def test_a_family_module_gives_an_image_for_a_member_asked_for_exactly(project):
    project.build("k.c", "--supports", "sm_120f", "--strict", targets="12.1a")
    (target,) = project.targets()
    assert devbin("select", project.image(target), "--device", "sm_121").stdout.strip() == target


@pytest.mark.parametrize(
    ("flags", "targets", "left_out"),
    [
        (["k.c", "--supports", "sm_90"], "sm_80 sm_90", "sm_80"),
        (["k.c", "--supports", "exact:gfx942"], "gfx942 gfx950", "gfx950"),
        (["k.c", "--excludes", "8.0"], "sm_80 sm_90", "sm_80"),
        (["--for", "sm_90", "--source", "k.c"], "sm_80 sm_90", "sm_80"),
    ],
)
def test_a_target_with_no_image_is_reported_and_fatal_if_strict(project, flags, targets, left_out):
    for strictness, status in [([], 0), (["--strict"], 1)]:
        result = project.build(*flags, *strictness, "--dry-run", targets=targets, status=status)
        assert f"no image for {left_out}" in result.stderr


def test_an_excluded_device_never_gets_an_image_that_would_load(project):
    project.build(
        "k.c", "--excludes", "10.3", "--attribute", "tuned=no", targets="sm_100 compute_100 sm_80"
    )
    records = project.manifest()["images"]
    excludes = {image["target"]: image.get("excludes") for image in records}
    assert excludes == {"sm_100": "sm_103", "compute_100": "sm_103", "sm_80": None}
    assert records[0]["attributes"] == {"tuned": "no"}
    pack = project.root / "k.dbpack"
    devbin("pack", f"k={project.out}", "-o", pack)
    assert devbin("select", pack, "--device", "sm_100").stdout.strip() == "sm_100"
    assert "exclude" in devbin("select", pack, "--device", "sm_103", status=1).stderr


def test_variants_are_built_apart_and_picked_by_name(project, launch):
    project.kernel(body="*y = TILE;")
    variants = ["--variant", "small", "--variant", "big", "-DTILE=128"]
    project.build("k.c", "-DTILE=16", *variants, targets="exact:gfx942 host")
    assert (
        project.image("gfx942", "small").read_bytes() != project.image("gfx942", "big").read_bytes()
    )
    pack = project.root / "k.dbpack"
    devbin("pack", f"k={project.out}", "-o", pack)
    for variant, tile in [("small", 16), ("big", 128)]:
        assert launch(pack, "k", "i32[1]=0", flags=["--module", f"k@{variant}"]) == [[tile]]


@pytest.mark.parametrize("names", [["a", "A"], [""], ["../up"], [".hidden"], ["x" * 201]])
def test_variants_need_distinct_plain_names(project, names):
    flags = [word for name in names for word in ("--variant", name)]
    assert "variant" in project.build("k.c", *flags, targets="host", status=2).stderr
