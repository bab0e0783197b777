"""Installers of package sets. Each returns the set's directory, quickly if it is installed."""

import fcntl
import importlib.metadata
import importlib.util
import os
import platform
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .shell import MISSING, DevError, capture, say

DEBIAN_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def cache_dir() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "devbin"


@contextmanager
def locked(name: str) -> Iterator[None]:
    cache_dir().mkdir(parents=True, exist_ok=True)
    with open(cache_dir() / f".{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def fill_directory(
    name: str, complete: Callable[[Path], bool], fill: Callable[[Path], None]
) -> Path:
    """Fills a set's directory once, even with concurrent callers. An interrupted run restarts."""
    directory = cache_dir() / name
    unfinished = cache_dir() / f".{name}.unfinished"
    with locked(name):
        if unfinished.exists():
            shutil.rmtree(directory, ignore_errors=True)
        if not complete(directory):
            if not directory.exists():
                unfinished.touch()
            fill(directory)
        unfinished.unlink(missing_ok=True)
    return directory


def is_present(marker: str) -> bool:
    """`marker` is a program on PATH, or a pattern of files below an installation prefix."""
    if "/" not in marker:
        return shutil.which(marker) is not None
    prefixes = ["/usr", "/usr/local", *os.environ.get("CMAKE_PREFIX_PATH", "").split(":")]
    return any(any(Path(prefix).glob(marker)) for prefix in prefixes if prefix)


def require_debian(missing: Sequence[str]) -> None:
    if platform.freedesktop_os_release()["ID"] != "debian":
        lines = "".join(f"\n  {package}" for package in missing)
        raise DevError(f"install your system's equivalents of Debian's:{lines}", MISSING)


@dataclass(frozen=True)
class Apt:
    """Debian's packages, each with a program or file that shows that it is installed."""

    packages: Mapping[str, str]
    directory: str = "/usr"

    def missing(self) -> list[str]:
        return [package for package, marker in self.packages.items() if not is_present(marker)]

    def install(self, name: str) -> Path:
        if self.missing():
            with locked("apt"):
                if missing := self.missing():
                    self._install(name, missing)
        return Path(self.directory)

    def _install(self, name: str, missing: list[str]) -> None:
        require_debian([f"{package} (for {self.packages[package]})" for package in missing])
        sudo = [] if os.geteuid() == 0 else ["sudo"]
        if sudo and not shutil.which("sudo"):
            raise DevError(
                f"there is no sudo; as root: apt-get install {' '.join(missing)}", MISSING
            )
        say(f"installing {name} with apt: {' '.join(missing)}")
        apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        capture(*apt, "update")
        capture(*apt, "install", "-y", "--no-install-recommends", *missing)


def private_apt(state: str, *settings: str) -> list[str]:
    """An apt-get command that keeps its lists and downloads in the directory `state`."""
    directories = [f"Dir::{part}={state}" for part in ("State::lists", "Cache")]
    return ["env", "-C", state, "apt-get", "-qq", *(f"-o{s}" for s in [*directories, *settings])]


def unpack_debs(state: str, directory: Path) -> None:
    for deb in Path(state).rglob("*.deb"):
        capture("dpkg-deb", "--extract", deb, directory)


@dataclass(frozen=True)
class UnpackedDebs:
    """Debian's packages, unpacked without their dependencies. The system's apt is unchanged."""

    architecture: str
    packages: Sequence[str]

    def is_complete(self, directory: Path) -> bool:
        return all((directory / "usr/share/doc" / package).exists() for package in self.packages)

    def install(self, name: str) -> Path:
        def fill(directory: Path) -> None:
            require_debian([f"{package}:{self.architecture}" for package in self.packages])
            say(f"installing {name} with apt, into {directory}: {' '.join(self.packages)}")
            with tempfile.TemporaryDirectory() as state:
                settings = [f"APT::Architecture{s}={self.architecture}" for s in ("", "s")]
                apt = private_apt(state, *settings)
                capture(*apt, "update")
                capture(*apt, "download", *self.packages)
                unpack_debs(state, directory)

        return fill_directory(name, self.is_complete, fill)


def debian_mirror() -> str:
    """The address from which apt gets this system's own Debian release."""
    release = f"Release: {platform.freedesktop_os_release()['VERSION_CODENAME']}"
    query = ["indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    mirrors = capture("apt-get", *query, release, "Component: main").split()
    if not mirrors:
        raise DevError(f"apt has no source with '{release}'; add a Debian mirror", MISSING)
    return mirrors[0]


@dataclass(frozen=True)
class NewerDebs:
    """A package from newer Debian suites, unpacked with all its dependencies, including glibc.

    The first suite is preferred. The system's apt is unchanged.
    """

    suites: Sequence[str]
    package: str

    def is_complete(self, directory: Path) -> bool:
        return (directory / "usr/share/doc" / self.package).exists()

    def install(self, name: str) -> Path:
        def fill(directory: Path) -> None:
            require_debian([f"{self.package} ({self.suites[0]})"])
            say(f"installing {name} with apt, into {directory}: {self.package}/{self.suites[0]}")
            source = f"deb [signed-by={DEBIAN_KEYRING}] {debian_mirror()}"
            with tempfile.TemporaryDirectory() as state:
                # In a subdirectory, since apt deletes unknown files beside its lists.
                sources, status = Path(state, "etc/sources.list"), Path(state, "etc/status")
                sources.parent.mkdir()
                sources.write_text("".join(f"{source} {suite} main\n" for suite in self.suites))
                status.touch()  # Nothing counts as installed, so every dependency is downloaded.
                apt = private_apt(
                    state,
                    f"Dir::State::status={status}",
                    f"Dir::Etc::sourcelist={sources}",
                    "Dir::Etc::sourceparts=/dev/null",
                    "Debug::NoLocking=true",
                )
                capture(*apt, "update", "--error-on=any")
                download = ["install", "-y", "--download-only", "--no-install-recommends"]
                capture(*apt, *download, "--target-release", self.suites[0], self.package)
                unpack_debs(state, directory)

        return fill_directory(name, self.is_complete, fill)


@dataclass(frozen=True)
class Venv:
    """A virtual environment. Each requirement is `name` or `name==version`, with any extras."""

    requirements: Sequence[str]
    with_dependencies: bool = True

    def is_complete(self, directory: Path) -> bool:
        sites = [str(site) for site in directory.glob("lib/python*/site-packages")]
        present = set()
        for found in importlib.metadata.distributions(path=sites):
            package = found.name.lower().replace("_", "-")
            present |= {package, f"{package}=={found.version}"}
        wanted = [re.sub(r"\[.*\]", "", requirement) for requirement in self.requirements]
        return (directory / "bin/python").exists() and present.issuperset(wanted)

    def install(self, name: str) -> Path:
        def fill(directory: Path) -> None:
            if importlib.util.find_spec("ensurepip") is None:
                Apt({"python3-venv": "lib/python3*/ensurepip"}).install("venv")
            say(f"installing {name} with pip, into {directory}: {' '.join(self.requirements)}")
            if not (directory / "bin/python").exists():
                capture(sys.executable, "-m", "venv", "--clear", directory)
            options = ["-q"] if self.with_dependencies else ["-q", "--no-deps", "--no-compile"]
            capture(directory / "bin/python", "-m", "pip", "install", *options, *self.requirements)

        return fill_directory(name, self.is_complete, fill)


@dataclass(frozen=True)
class Conda:
    """An environment from conda-forge. Each spec is `name` or `name=start of a version`."""

    specs: Sequence[str]

    def is_complete(self, directory: Path) -> bool:
        records = (spec.partition("=") for spec in self.specs)
        return all(
            any(directory.glob(f"conda-meta/{package}-{version or '[0-9]'}*.json"))
            for package, _, version in records
        )

    def install(self, name: str) -> Path:
        def fill(directory: Path) -> None:
            program = micromamba()
            say(f"installing {name} from conda-forge, into {directory}: {' '.join(self.specs)}")
            verb = "install" if (directory / "conda-meta").is_dir() else "create"
            channel = ["--override-channels", "-c", "conda-forge"]
            with locked("conda"):  # The sets share micromamba's cache of packages.
                capture(program, verb, "-q", "-y", "-p", directory, *channel, *self.specs)

        return fill_directory(name, self.is_complete, fill)


def micromamba() -> Path:
    """Debian has no conda client, so pip fetches conda's own library, which fetches micromamba."""
    if on_path := shutil.which("micromamba"):
        return Path(on_path)

    def fill(directory: Path) -> None:
        python = Venv(["py-rattler==0.30.0"]).install("rattler") / "bin/python"
        say(f"installing micromamba from conda-forge, into {directory}")
        capture(python, "-I", Path(__file__).with_name("fetch_micromamba.py"), directory)

    try:
        return (
            fill_directory("micromamba", Conda(["micromamba"]).is_complete, fill) / "bin/micromamba"
        )
    except DevError as error:
        hint = "install micromamba as its manual says, put it on PATH, and run this again"
        raise DevError(f"{error}\ncould not get micromamba; {hint}", MISSING) from error
