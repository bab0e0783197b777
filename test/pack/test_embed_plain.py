"""`devbin embed --plain`: any files, under any names, with no runtime."""

import os
import socket
import subprocess
from pathlib import Path

import pytest

from harness import DEVBIN, devbin, package, run

PRINT_TABLE = r"""
#include <stdint.h>
#include <stdio.h>

#include "gen/assets.h"

int main(void) {
  const devbin_file* file = assets_files();
  for (size_t i = 0; i < assets_count(); ++i, ++file) {
    if ((uintptr_t)file->data % 64 != 0 || file->data[file->size] != 0) return 1;
    const size_t shown = file->size < 65536 ? file->size : 65536;
    printf("%s%c%zu%c", file->name, 0, file->size, 0);
    fwrite(file->data + file->size - shown, 1, shown, stdout);
  }
  return file->name != NULL;
}
"""

AWKWARD_FILES = {
    "empty": b"",
    "a b/größe.bin": bytes(range(256)),
    'quote".incbin "x': b"1" * 63,
    "back\\slash\\": b"2" * 64,
    "new\nline\r#error": b"3" * 65,
    "*/ /* ??/ // %s {0} $(x);\x017": b"\0",
    os.fsdecode(b"latin-1 \xe9"): b"4",
}


@pytest.fixture(autouse=True)
def _working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("main.c").write_text(PRINT_TABLE)


def write_files(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)
    return list(files)


def embed(*arguments):
    return devbin("embed", "--plain", *arguments, "--name", "assets", "-o", "gen").stdout.split()


def table_of(*program):
    """In order, each name with the last 64 KiB of its data."""
    output = subprocess.run(program, capture_output=True, check=True).stdout
    table = []
    while output:
        name, size, output = output.split(b"\0", 2)
        shown = min(int(size), 65536)
        table.append((os.fsdecode(name), output[:shown]))
        output = output[shown:]
    return table


def built_table(sources, *compiler):
    run(*(compiler or ["cc"]), "main.c", *sources, "-o", "app")
    return table_of("./app")


@pytest.mark.parametrize("method", ["assembly", "array"])
@pytest.mark.parametrize("compiler", ["cc -std=c99", "c++ -std=c++11", "clang-22 -std=c11"])
def test_names_stay_text_and_data_stay_whole(method, compiler):
    sources = embed(*write_files(AWKWARD_FILES), "--method", method)
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-Wl,--fatal-warnings"]
    assert built_table(sources, *compiler.split(), *strict) == list(AWKWARD_FILES.items())


def test_names_can_lose_their_directories_or_a_prefix():
    files = write_files({"data/a/x": b"1", "data/y": b"2", "z": b"3"})
    assert [name for name, _ in built_table(embed(*files, "--flatten"))] == ["x", "y", "z"]
    for prefix in ["data", "data/"]:
        table = built_table(embed(*files, "--strip-prefix", prefix))
        assert [name for name, _ in table] == ["a/x", "y", "z"]
    assert [name for name, _ in built_table(embed(*files, "--strip-prefix", "da"))] == files


def test_the_header_leaves_only_private_macros():
    embed(*write_files({"x": b"1"}))
    macros = [line.split()[1] for line in run("cc", "-E", "-dM", "main.c").stdout.splitlines()]
    assert {name[-1] for name in macros if name.startswith("DEVBIN")} == {"_"}


def test_files_of_one_name_stay_apart_or_are_rejected():
    files = {"a/k.bin": b"1", "b/k.bin": b"2"}
    assert built_table(embed(*write_files(files))) == list(files.items())
    error = devbin("embed", "--plain", *files, "--flatten", "--name", "t", "-o", "gen", status=2)
    assert "'a/k.bin' and 'b/k.bin' would both be named 'k.bin'" in error.stderr


@pytest.fixture
def cache_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    monkeypatch.setenv("CCACHE_SLOPPINESS", "incbin")
    monkeypatch.setenv("SCCACHE_DIR", str(tmp_path / "sccache"))
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        monkeypatch.setenv("SCCACHE_SERVER_PORT", str(free.getsockname()[1]))
    run("sccache", "--start-server")
    yield
    run("sccache", "--stop-server")


@pytest.mark.usefixtures("cache_environment")
@pytest.mark.parametrize("launcher", ["ccache", "sccache"])
def test_one_changed_byte_gets_past_compiler_and_linker_caches(launcher):
    clang = [package("llvm-22") / "bin/clang", "-O2", "-flto=thin"]
    preprocessed = set()
    for content in [b"version 1", b"version 2", b"version 1"]:
        sources = embed(*write_files({"data": content}))
        objects = [f"{source}.o" for source in sources]
        for source, output in zip(sources, objects, strict=True):
            run(launcher, *clang, "-c", source, "-o", output)
        linker = [*clang, "-fuse-ld=lld", "-Wl,--thinlto-cache-dir=lto"]
        assert built_table(objects, *linker) == [("data", content)]
        preprocessed.add(run("cc", "-E", *sources).stdout)
    assert len(preprocessed) == 2


def test_an_unchanged_header_keeps_its_time():
    embed(*write_files({"data": b"1"}))
    os.utime("gen/assets.h", (1, 1))
    embed(*write_files({"data": b"22"}))
    assert Path("gen/assets.h").stat().st_mtime == 1


@pytest.mark.parametrize(
    ("machine", "flag", "feature"),
    [
        ("x86_64", "-fcf-protection=full", "IBT, SHSTK"),
        ("aarch64", "-mbranch-protection=standard", "BTI, PAC"),
    ],
)
def test_the_data_leave_a_program_s_protections_on(machine, flag, feature):
    _, assembly = embed(*write_files({"data": b"1"}))
    tools = package("llvm-22") / "bin"
    run(tools / "clang", f"--target={machine}-linux-gnu", flag, "-c", assembly, "-o", "data.o")
    described = run(tools / "llvm-readelf", "--notes", "--sections", "data.o").stdout
    assert feature in described
    assert ".note.GNU-stack" in described


def test_a_full_disk_leaves_no_part_of_an_array():
    write_files({"data": bytes(100_000)})
    limited = ["bash", "-c", 'trap "" XFSZ; ulimit -f 64; exec "$@"', "bash", DEVBIN]
    arguments = ["--plain", "data", "--name", "assets", "-o", "gen", "--method", "array"]
    assert "cannot write 'gen/assets.c'" in run(*limited, "embed", *arguments, status=3).stderr
    assert os.listdir("gen") == ["assets.h"]


def write_sparse_file(name, size):
    with open(name, "wb") as file:
        file.seek(size - 1)
        file.write(b"!")


def test_an_array_too_large_to_compile_is_rejected():
    write_sparse_file("large", 100 << 20)
    arguments = ["--plain", "large", "--name", "t", "-o", "gen", "--method", "array"]
    assert "--method assembly" in devbin("embed", *arguments, status=4).stderr


@pytest.mark.opt_in
def test_a_cross_build_for_aarch64_takes_the_same_sources():
    package("aarch64")
    sources = embed(*write_files(AWKWARD_FILES))
    run("aarch64-linux-gnu-gcc", "-static", "main.c", *sources, "-o", "app")
    assert table_of("qemu-aarch64", "./app") == list(AWKWARD_FILES.items())


@pytest.mark.opt_in
def test_over_2_gib_links_on_x86_64_and_stops_early_elsewhere():
    write_sparse_file("huge", 2**31 + 100_000_000)
    sources = embed("huge", *write_files({"after": b"end"}))
    cross = [package("llvm-22") / "bin/clang", "--target=aarch64-linux-gnu"]
    assert "--side-files" in run(*cross, "-c", sources[1], status=None, timeout=10).stderr

    run("cc", "-O2", "-c", *sources)
    for linker in [["cc"], [package("llvm-22") / "bin/clang", "-fuse-ld=lld"]]:
        table = built_table(["assets.o", "assets_data.o"], *linker)
        assert table == [("huge", bytes(65535) + b"!"), ("after", b"end")]
    for name in ["app", "assets_data.o"]:
        os.remove(name)
