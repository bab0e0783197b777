"""Finding compilers, and fitting a request to what they can build."""

import os
import shutil
import tomllib

import pytest

from harness import DEVBIN, SOURCE_DIR, devbin, package, run

FROM_75 = ["sm_75", "sm_80", "sm_90", "sm_110", "sm_110a"]


@pytest.fixture(autouse=True)
def _kernel(project, monkeypatch, cuda, llvm):
    for name in ["ROCM_PATH", "ROCM_HOME", "ROCM_ROOT", "HIP_PATH", "HIP_CLANG_PATH"]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CUDA_PATH", str(cuda))
    project.kernel()


def fake_toolkit(project, version, sms):
    """Answers as ptxas does, and fails if it is asked to compile."""
    names = ",".join(f"'{sm}'" for sm in sms)
    script = f"""#!/bin/sh
    case $1 in
      --version) echo "Cuda compilation tools, release {version}, V{version}.1";;
      --help) echo "Allowed values for this option:  {names}.";;
      *) exit 1;;
    esac"""
    return project.write(f"cuda-{version}/bin/ptxas", script, executable=True).parent.parent


def clang_without(project, llvm, name, *processors):
    """The real clang, less some processors."""
    pattern = "|".join(processors or ["nothing"])
    script = f"""#!/bin/sh
    case "$*" in
      *--print-supported-cpus*) '{llvm}/clang' "$@" 2>&1 | grep -vE '{pattern}';;
      *) exec '{llvm}/clang' "$@";;
    esac"""
    return project.write(name, script, executable=True)


def first_command(project, *flags, targets="gfx90a", **options):
    return project.build(
        "k.c", *flags, "--dry-run", targets=targets, **options
    ).stdout.splitlines()[1]


def test_a_familys_members_that_the_toolkit_lacks_are_skipped_with_a_note(project):
    flags = ["k.c", "--cuda-root", fake_toolkit(project, "13.0", FROM_75), "--dry-run"]
    result = project.build(*flags, targets="Volta Turing")
    assert "sm_70, of Volta, is skipped: CUDA 13.0.1 does not know sm_70" in result.stderr
    assert "sm_75.cubin" in result.stdout and "sm_70.cubin" not in result.stdout
    assert "sm_70" in project.build(*flags, "--strict", targets="Volta Turing", status=1).stderr


def test_a_named_target_that_the_toolkit_lacks_fails_before_anything_compiles(project):
    root = fake_toolkit(project, "13.0", FROM_75)
    failure = project.build("k.c", "--cuda-root", root, "-v", targets="gfx90a sm_70", status=3)
    assert failure.stderr == "devbin: error: cannot build sm_70: CUDA 13.0.1 does not know sm_70\n"
    assert not project.out.exists()


@pytest.mark.parametrize(
    ("version", "asked", "known"),
    [("12.9", "sm_110", "sm_101"), ("13.0", "sm_101", "sm_110"), ("12.9", "sm_110a", "sm_101a")],
)
def test_a_renamed_chip_gets_the_name_that_the_toolkit_knows(project, version, asked, known):
    flags = ["--cuda-root", fake_toolkit(project, version, [known]), "--for", asked, "-DTHOR"]
    result = project.build("k.c", *flags, "--dry-run", targets=asked)
    assert f"{asked} is built as {known}" in result.stderr
    assert f"-arch {known} " in result.stdout and "-DTHOR" in result.stdout


def test_each_target_may_have_its_own_toolkit(project, cuda):
    old = fake_toolkit(project, "12.9", ["sm_70"])
    result = project.build(
        "k.c", f"--cuda-root-for=Volta={old}", "--dry-run", targets="sm_70 sm_90"
    )
    assert f"{old}/bin/ptxas' -arch sm_70" in result.stdout
    assert f"{cuda}/bin/ptxas -arch sm_90" in result.stdout


def test_a_generic_that_clang_lacks_is_built_as_its_members(project, llvm):
    clang = clang_without(project, llvm, "old/clang", "gfx11-generic", "gfx1103", "gfx1102")
    flags = ["k.c", "--tool", f"clang={clang}"]
    result = project.build(*flags, targets="gfx110X-all")
    assert project.targets() == ["gfx1100", "gfx1101"]
    assert "gfx1103, of gfx110X-all, is skipped" in result.stderr
    substitutions = {one["target"]: one for one in project.manifest()["substitutions"]}
    assert substitutions["gfx11-generic"]["replaced_by"] == ["gfx1100", "gfx1101"]
    for named in ["gfx11-generic", "gfx1103"]:
        assert f"does not know {named}" in project.build(*flags, targets=named, status=3).stderr


def test_the_log_shows_the_step_from_a_processor_to_its_generic(project):
    assert "gfx1100 -> gfx11-generic" in project.build("k.c", "--dry-run", targets="gfx1100").stderr


def test_auto_goes_from_settings_to_variables_to_the_path(project, llvm):
    named = clang_without(project, llvm, "named/clang")
    rocm = clang_without(project, llvm, "rocm/lib/llvm/bin/clang")
    on_path = clang_without(project, llvm, "path/clang-99")
    env = {"PATH": f"{on_path.parent}:{os.environ['PATH']}"}
    assert str(on_path) in first_command(project, env=env)
    env["ROCM_PATH"] = project.root / "rocm"
    assert str(rocm) in first_command(project, env=env)
    assert str(rocm) in first_command(project, "--toolchain", "rocm", env=env)
    assert str(named) in first_command(project, "--llvm-tools-dir", named.parent, env=env)
    assert "/usr/lib/llvm-" in first_command(project, env={"PATH": project.root})


def test_auto_passes_over_a_clang_that_cannot_build_the_target(project, llvm):
    limited = clang_without(project, llvm, "path/clang", "gfx950")
    env = {"PATH": f"{limited.parent}:{os.environ['PATH']}"}
    assert str(limited) in first_command(project, env=env)
    assert str(limited) not in first_command(project, targets="exact:gfx950", env=env)


def test_the_linker_is_of_clangs_own_release(project, llvm):
    clang = clang_without(project, llvm, "path/clang")
    old = project.write("path/ld.lld", "#!/bin/sh\necho LLD 14.0.6", executable=True)
    result = project.build("k.c", "--llvm-tools-dir", clang.parent, "--dry-run", targets="gfx90a")
    assert f"{llvm}/ld.lld" in result.stdout
    assert (
        "older" in project.build("k.c", f"--tool=ld.lld={old}", targets="gfx90a", status=3).stderr
    )


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("--llvm-tools-dir .", 3, "--llvm-tools-dir: there is no clang"),
        ("--rocm-root .", 3, "--rocm-root: there is no clang"),
        ("--cuda-root .", 3, "no bin/ptxas"),
        ("--cuda-root nowhere", 3, "not a directory"),
        ("--cuda-root-for sm_90=.", 3, "no bin/ptxas"),
        ("--clang-resource-dir .", 3, "stdint.h"),
        ("--tool nvlink=nowhere", 3, "not a program"),
        ("--tool clang=true", 3, "19 or newer"),
        ("--tool clang=none", 3, "apt install clang-22"),
        ("--tool clagn=clang", 2, "NAME=PATH"),
        ("--compiler-launcher nowhere", 3, "launcher"),
        ("--toolchain llvm-tools", 2, "--llvm-tools-dir"),
    ],
)
def test_a_wrong_setting_is_an_error_and_no_fallback(project, flags, status, words):
    assert (
        words in project.build("k.c", *flags.split(), targets="gfx90a sm_90", status=status).stderr
    )


def test_the_tools_of_an_llvm_project_may_be_built_after_the_plan(project, llvm):
    flags = [
        "--toolchain",
        "llvm-project",
        "--llvm-tools-dir",
        "later/bin",
        "--clang-resource-dir",
        "later/res",
    ]
    assert "later/bin/clang" in first_command(project, *flags)
    assert "later/bin/clang" in project.build("k.c", *flags, targets="gfx90a", status=3).stderr
    clang_without(project, llvm, "later/bin/clang")
    resources = run(llvm / "clang", "-print-resource-dir").stdout.strip()
    (project.root / "later/res").symlink_to(resources)
    project.build("k.c", *flags, targets="gfx90a")
    assert project.kernels("gfx90a") == ["k"]


def test_the_tool_brings_its_own_headers(project, tmp_path):
    alone = shutil.copy(DEVBIN, tmp_path / "devbin")
    include = ["-I", SOURCE_DIR / "runtime/include"]
    env = {"XDG_CACHE_HOME": tmp_path / "cache"}
    run(
        alone, "build", "k.c", *include, "--targets", "host", "-o", "out", cwd=project.root, env=env
    )
    assert "headers" not in project.manifest()["images"][0]


def test_checking_the_map_prints_rows_that_it_then_accepts(project, llvm):
    clang = project.write(
        "new/clang",
        f"""#!/bin/bash
        '{llvm}/clang' "${{@/gfx9ff/gfx90a}}"; status=$?
        [[ $* == *--print-supported-cpus* ]] && printf '\\tgfx9ff\\n'
        exit $status""",
        executable=True,
    )
    ptxas = fake_toolkit(project, "14.0", ["sm_90", "sm_130", "sm_130a"]) / "bin/ptxas"
    ptxas.write_text(ptxas.read_text().replace("exit 1", "grep -q 'version 9.7' \"$3\""))
    flags = [
        "--tool",
        f"clang={clang}",
        "--tool",
        f"ptxas={ptxas}",
        "--work-dir",
        project.work_directory,
    ]
    rows = devbin("targets", "--check", *flags, status=1).stdout
    parsed = tomllib.loads(rows)
    assert parsed["amdgpu"]["gfx9ff"] == {
        "elf_mach": 0x3F,
        "features": ["sramecc", "xnack"],
        "wave_sizes": [64],
    }
    assert parsed["nvidia"] == {"sm_130": {"ptx": "9.7", "ptx_a": "9.7", "first_cuda": "14.0"}}
    added = project.write("more.toml", rows.replace("0x3f", "0xfe"))
    devbin("targets", "--check", *flags, "--map", added)


@pytest.mark.opt_in
def test_the_host_compiler_may_be_a_cross_compiler(project):
    package("aarch64")
    project.build("k.c", "--tool", "cc=aarch64-linux-gnu-gcc", targets="host")
    assert project.image("host").read_bytes()[18] == 183  # EM_AARCH64


@pytest.mark.opt_in
@pytest.mark.parametrize("llvm_set", ["llvm-19", "llvm-22"])
@pytest.mark.parametrize("cuda_set", ["cuda12", "cuda"])
def test_each_supported_release_builds_every_kernel(project, device_libs, llvm_set, cuda_set):
    sources = sorted((SOURCE_DIR / "test/compile/kernels").glob("*.c"))
    flags = ["--llvm-tools-dir", package(llvm_set) / "bin", "--cuda-root", package(cuda_set)]
    flags += ["--device-libs-dir", device_libs]
    project.build(*sources, *flags, targets="gfx942 gfx1100 sm_90a sm_110 compute_75")
    amd = "gfx942" if llvm_set == "llvm-19" else "gfx9-4-generic"
    thor = "sm_101" if cuda_set == "cuda12" else "sm_110"
    assert project.targets() == ["compute_75", "gfx11-generic", amd, thor, "sm_90a"]
    assert [len(project.kernels(target)) for target in project.targets()] == [10] * 5

    wide = ["--wave-size", 64, SOURCE_DIR / "test/compile/kernels/lanes.c"]
    project.build(*wide, *flags, targets="gfx1030 gfx1100")

    project.write("cub.cu", "#include <cub/warp/warp_reduce.cuh>\n__global__ void other() {}")
    project.write("bare.c", "__attribute__((KIND)) void bare(int* y) { *y = 1; }")
    sections = ["--for", "gfx90a", "-DKIND=amdgpu_kernel", "--for", "sm_80", "-DKIND=nvptx_kernel"]
    project.build("bare.c", *flags, *sections, "--source", "cub.cu", targets="gfx90a sm_80")
    assert project.kernels("gfx90a") == ["bare"]
    assert {"bare", "_Z5otherv"} <= set(project.kernels("sm_80"))


def test_a_user_with_no_cache_directory_can_still_build(project):
    env = {"HOME": "/dev/null", "XDG_CACHE_HOME": ""}
    devbin("build", "k.c", "--targets", "host", "-o", "out", cwd=project.root, env=env)
    assert project.kernels("host") == ["k"]


def test_selectors_expand_with_no_regard_to_the_toolchain(project):
    env = {"DEVBIN_TOOLCHAIN": "bogus"}
    assert devbin("targets", "sm_90", env=env).stdout == "sm_90\n"
    assert "--check" in devbin("targets", "sm_90", "--cuda-root", "/", status=2).stderr
    assert "unknown toolchain" in project.build("k.c", targets="host", env=env, status=2).stderr
