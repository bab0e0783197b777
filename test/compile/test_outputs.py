"""What `devbin build` writes besides images, and what it shows."""

import json
import os
import pty
import re
import subprocess

import pytest

from harness import DEVBIN, devbin, package, run


@pytest.fixture(autouse=True)
def _kernel(project, monkeypatch, cuda, llvm):
    monkeypatch.setenv("CUDA_PATH", str(cuda))
    project.kernel()


def test_assembly_and_ir_are_what_the_vendors_tools_read(project, llvm, cuda):
    scratch = project.root / "scratch"
    for form in ["isa", "llvm"]:
        project.build("k.c", "--emit", form, targets="gfx90a sm_90")
    amd, nvidia = "out/amdgcn-amd-amdhsa--gfx90a", "out/nvptx64-nvidia-cuda--sm_90"
    assembler = [llvm / "llvm-mc", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx90a", f"{amd}.s"]
    assert "s_endpgm" in run(*assembler, cwd=project.root).stdout
    run(cuda / "bin/ptxas", "-arch=sm_90", f"{nvidia}.ptx", "-o", scratch, cwd=project.root)
    assert (
        "s_endpgm"
        in run(llvm / "llc", f"{amd}.ll", "-mcpu=gfx90a", "-o", "-", cwd=project.root).stdout
    )
    assert (
        ".entry k("
        in run(llvm / "llc", f"{nvidia}.ll", "-mcpu=sm_90", "-o", "-", cwd=project.root).stdout
    )
    assert "no form but" in project.build("k.c", "--emit", "isa", targets="host", status=2).stderr


def test_amd_assembly_that_was_emitted_builds_again(project):
    project.build("k.c", "--emit", "isa", targets="gfx11-generic")
    project.image("gfx11-generic").rename(project.root / "k.s")
    project.build("k.s", targets="gfx11-generic")
    assert project.kernels("gfx11-generic") == ["k"]


def test_containers_are_what_the_vendors_tools_read(project, llvm):
    project.build(
        "k.c", "--emit", "fatbin", targets="gfx90a:xnack+ gfx11-generic sm_90a compute_80"
    )
    fatbin = project.out / "nvptx64-nvidia-cuda.fatbin"
    listing = run(package("cuobjdump") / "bin/cuobjdump", "-lelf", "-lptx", fatbin).stdout
    assert "sm_90a.cubin" in listing and "sm_80.ptx" in listing
    bundle = project.out / "amdgcn-amd-amdhsa.hipfb"
    listing = run(llvm / "clang-offload-bundler", "--type=o", "--list", f"--input={bundle}").stdout
    assert "--gfx90a:xnack+\n" in listing and "--gfx11-generic\n" in listing


def test_a_container_neither_passes_for_images_nor_outlives_them(project):
    project.build("k.c", "--emit", "fatbin", "--variant", "v", targets="compute_90")
    assert devbin("verify", project.out).stdout.split()[::2] == ["fresh"]
    project.kernel(body="*y = 2;")
    project.build("k.c", targets="compute_80")
    assert sorted(project.files()) == ["manifest.json", project.image("compute_80").name]
    assert "containers" not in project.manifest()


def test_a_dry_run_prints_what_a_verbose_build_runs_and_writes_nothing(project):
    planned = project.build("k.c", "--dry-run", targets="gfx90a sm_90 host").stdout.splitlines()
    assert not project.out.exists()
    ran = project.build("k.c", "--verbose", targets="gfx90a sm_90 host").stderr
    ran = re.sub(r"/stubs/\w+\.c", "/stubs/HASH.c", ran).splitlines()
    assert sorted(ran) == sorted(line for line in planned if not line.startswith("#"))


def test_intermediate_files_are_kept_only_on_request(project):
    project.build("k.c", targets="sm_90")
    assert len(project.files()) == 2
    project.build("k.c", "--keep-intermediates", targets="sm_90")
    assert b".entry k(" in project.files()[".intermediates/nvptx64-nvidia-cuda--sm_90/image.ptx"]


def test_compile_commands_compile(project):
    project.write("k.cu", "#include <devbin/kernel.h>\n__global__ void f(int* y) { *y = N; }")
    flags = ["-DN=1", "--compile-commands", "commands.json", "--for", "sm_90", "--source", "k.cu"]
    project.build("k.c", *flags, targets="gfx90a sm_90 host")
    entries = json.loads((project.root / "commands.json").read_text())
    assert sorted(entry["file"] for entry in entries) == [
        str(project.root / name) for name in ["k.c", "k.c", "k.c", "k.cu"]
    ]
    for entry in entries:
        if entry["file"].endswith(".c"):
            run(*entry["arguments"], "-fsyntax-only", cwd=entry["directory"])
        assert "-DN=1" in entry["arguments"]


def test_a_terminal_shows_progress(project):
    terminal, device = pty.openpty()
    flags = ["--targets", "gfx90a host", "-o", "out", "--work-dir", project.work_directory]
    command = [DEVBIN, "build", "k.c", *flags]
    subprocess.run(
        command, cwd=project.root, stderr=device, env={**os.environ, "TERM": "xterm"}, check=True
    )
    os.close(device)
    shown = os.read(terminal, 4096)
    os.close(terminal)
    assert b"[1/2] " in shown and shown.endswith(b"\r\x1b[K")


def test_flags_of_the_host_project_never_leak_in(project):
    project.write("k.cu", "#ifdef LEAKED\n#error leaked\n#endif\n__global__ void k() {}")
    leak = "-DLEAKED -gencode arch=compute_75,code=sm_75"
    project.build(
        "k.cu", targets="sm_90", env={"CUDAFLAGS": leak, "CUDAARCHS": "75", "CXXFLAGS": leak}
    )
    assert project.targets() == ["sm_90"]
