"""`dev install`, against stand-ins for the package managers."""

import os
import platform
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from devbin_dev.installers import Apt
from devbin_dev.shell import DevError
from harness import SOURCE_DIR, run

DEV = SOURCE_DIR / "build_tools" / "dev"


def write_program(path, script):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/bash\n{script}\n")
    path.chmod(0o755)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """An empty cache, and a micromamba that logs its calls and fails halfway while told to."""
    write_program(
        tmp_path / "bin/micromamba",
        f"""echo "$1" >> "{tmp_path}/calls"
        mkdir -p "$5/conda-meta" && sleep 0.3
        touch "$5/conda-meta/rocm-device-libs-6.4.3-0.json"
        if [[ -e "{tmp_path}/offline" ]]; then touch "$5/debris"; echo "no network"; exit 1; fi""",
    )
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "my cache"))
    return tmp_path


def test_parallel_calls_install_once_and_say_so(machine):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: run(DEV, "install", "rocm-device-libs"), range(3)))
    assert {result.stdout for result in results} == {
        f"{machine}/my cache/devbin/rocm-device-libs\n"
    }
    assert sum("installing rocm-device-libs" in result.stderr for result in results) == 1
    assert (machine / "calls").read_text() == "create\n"


def test_a_failed_install_is_reported_and_starts_over(machine):
    (machine / "offline").touch()
    assert "no network" in run(DEV, "install", "rocm-device-libs", status=1).stderr
    (machine / "offline").unlink()
    directory = Path(run(DEV, "install", "rocm-device-libs").stdout.strip())
    assert not (directory / "debris").exists()
    assert (machine / "calls").read_text() == "create\ncreate\n"


def test_a_set_of_another_version_is_completed_in_place(machine):
    records = machine / "my cache/devbin/rocm-device-libs/conda-meta"
    records.mkdir(parents=True)
    (records / "rocm-device-libs-6.0.0-0.json").touch()
    run(DEV, "install", "rocm-device-libs")
    assert (machine / "calls").read_text() == "install\n"


def test_an_unknown_set_lists_the_known_ones():
    assert "rocm-device-libs" in run(DEV, "install", "rcom", status=2).stderr


WANTED = Apt({"bash": "bash", "libnone-dev": "include/none/none.h"})


def test_another_system_is_told_what_is_missing(machine, monkeypatch):
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: {"ID": "fedora"})
    with pytest.raises(DevError, match=r"libnone-dev \(for include/none/none.h\)") as raised:
        WANTED.install("wanted")
    assert raised.value.status == 3
    assert "bash" not in str(raised.value)


def test_debian_installs_only_what_is_missing_through_sudo(machine, monkeypatch, capsys):
    write_program(machine / "bin/sudo", f'echo "$*" >> "{machine}/calls"')
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: {"ID": "debian"})
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    WANTED.install("wanted")
    update, install = (machine / "calls").read_text().splitlines()
    assert update.endswith("apt-get -qq update")
    assert install.endswith("--no-install-recommends libnone-dev")
    assert "installing wanted with apt: libnone-dev" in capsys.readouterr().err


@pytest.mark.opt_in
def test_micromamba_is_fetched_where_path_lacks_it(tmp_path):
    (tmp_path / "bin").mkdir()
    for program in ("bash", "dirname", "readlink", "uname"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    (tmp_path / "bin/python3").symlink_to("/usr/bin/python3")
    env = {"PATH": tmp_path / "bin", "XDG_CACHE_HOME": tmp_path / "cache", "HOME": tmp_path}
    result = run(DEV, "install", "cuobjdump", env=env)
    assert "installing micromamba" in result.stderr
    assert "cuobjdump" in run(Path(result.stdout.strip(), "bin/cuobjdump"), "--version").stdout
