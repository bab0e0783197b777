"""Signals, standard streams and output paths as people's shells leave them."""

import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import DEVBIN, devbin, run

PTX = ".version 8.0\\n.target sm_80\\n.address_size 64\\n.visible .entry k(){ret;}\\n"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_running(process_id):
    try:
        return ") Z " not in Path(f"/proc/{process_id}/stat").read_text()
    except OSError:
        return False


def hidden_files(directory):
    return list(directory.rglob(".devbin-*"))


@pytest.mark.parametrize("status", [0, 1])
def test_an_ignored_sigchld_does_not_hide_an_exit_status(project, status):
    project.write("make", f'printf "{PTX}" > "$1"; exit {status}')
    build = [DEVBIN, "build", "--targets=compute_80", "-oout", "--producer", "sh make {output}"]
    run("env", "--ignore-signal=CHLD", *build, cwd=project.root, status=status)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_grandchildren_end_with_devbin(project, number):
    project.write("make", "trap '' TERM; sleep 600 & echo $! > new; mv new started; wait")
    build = [DEVBIN, "build", "--targets=compute_80", "-oout", "--producer", "sh make {output}"]
    with subprocess.Popen(build, cwd=project.root) as process:
        wait_until((project.root / "started").exists)
        process.send_signal(number)
    assert process.returncode == -number
    wait_until(lambda: not is_running(int((project.root / "started").read_text())))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_an_interrupted_build_leaves_no_temporary_files_for_long(project, cuda, number):
    """The container is made while the images wait in the output directory."""
    project.kernel()
    stall = project.write("stall", "#!/bin/sh\ntouch started; sleep 600", executable=True)
    flags = ["k.c", "--cuda-root", cuda]
    build = [DEVBIN, "build", *flags, "--targets=compute_80", "-oout", "--emit=fatbin"]
    with subprocess.Popen([*build, "--tool", f"fatbinary={stall}"], cwd=project.root) as process:
        wait_until((project.root / "started").exists)
        devbin("embed", "--plain", "k.c", "--name", "other", "-o", "out", cwd=project.root)
        assert hidden_files(project.out), "a running build keeps its files"
        process.send_signal(number)
    assert bool(hidden_files(project.out)) == (number == signal.SIGKILL)
    project.build(*flags, targets="compute_80")
    assert hidden_files(project.out) == []


def test_no_output_overwrites_a_source(project):
    project.kernel()
    project.build("k.c", targets="compute_80")
    project.write("b.c", "int kept;")
    assert "overwrite" in devbin("pack", "out", "-o", "b.c", cwd=project.root, status=2).stderr
    image = project.image("compute_80")
    image.write_text(image.read_text().replace(".target sm_80", ".target sm_75"))
    files = {project.write(name, "int kept;"): "int kept;" for name in ("b.c", "notes.txt")}
    files[image] = image.read_text()
    for flags in (
        ["--compile-commands", "b.c", "k.c"],
        ["--compile-commands", "notes.txt", "k.c"],
        [image],
    ):
        assert "overwrite" in project.build(*flags, targets="compute_80", status=2).stderr
    launch = ["run", "k.c", "--device=host", "--grid=1", "--block=1", "--arg=i32[1]"]
    assert "overwrite" in devbin(*launch, "--save", "b.c", cwd=project.root, status=2).stderr
    assert {path: path.read_text() for path in files} == files


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_an_unusable_standard_error_changes_no_result(project, redirection):
    project.kernel(before="#warning noted")
    shell = ["sh", "-c", f'exec "$@" {redirection}', "-", DEVBIN]
    run(*shell, "verify", "nowhere", status=4)
    run(*shell, "build", "k.c", "--targets=host", "-oout", "--cuda-option=-x", cwd=project.root)
    devbin("verify", project.out)


def test_control_characters_in_a_path_are_escaped(project):
    name = "a\x1b[31mb"
    project.kernel(f"{name}.c", before="#warning noted")
    flags = [f"{name}.c", "--targets=host", "-o", name]
    results = [
        devbin("build", *flags, "--dry-run", cwd=project.root),
        devbin("build", *flags, "-v", cwd=project.root),
        devbin("inspect", f"{name}.c", cwd=project.root, status=4),
        devbin("embed", "--plain", f"{name}.c", "--name=e", "-o", name, cwd=project.root),
    ]
    for result in results:
        assert "a\\x1b[31mb" in result.stdout + result.stderr
        assert "\x1b" not in result.stdout + result.stderr
