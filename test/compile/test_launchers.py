"""Compiler launchers."""

import shutil
import socket
import subprocess

import pytest

from harness import run


@pytest.fixture
def redis_port(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("Ready to accept" in line for line in server.stdout)
            yield port
        finally:
            server.terminate()


def test_a_second_checkout_gets_its_compiles_from_ccaches_shared_store(
    new_project, redis_port, llvm
):
    checkouts = [new_project("one"), new_project("two")]
    hits = []
    for checkout in checkouts:
        checkout.work_directory = checkout.root / "build"
        checkout.write("include/n.h", "#define N 4")
        sources = [checkout.kernel(body="*y = f();", before="DEVBIN_FN int f(void);")]
        sources.append(checkout.write("f.c", "#include <n.h>\nint f(void) { return N; }"))
        env = {
            "DEVBIN_COMPILER_LAUNCHER": "ccache",
            "CCACHE_DIR": checkout.root / "local-cache",
            "CCACHE_BASEDIR": checkout.root,
            "CCACHE_REMOTE_STORAGE": f"redis://127.0.0.1:{redis_port}",
        }
        checkout.build(
            *sources, "-I", checkout.root / "include", targets="gfx90a compute_80 host", env=env
        )
        counts = dict(map(str.split, run("ccache", "--print-stats", env=env).stdout.splitlines()))
        hit_count = int(counts["direct_cache_hit"]) + int(counts["preprocessed_cache_hit"])
        hits.append((hit_count, int(counts["cache_miss"])))
    assert hits == [(0, 6), (6, 0)]
    assert checkouts[0].files() == checkouts[1].files()

    checkouts[1].write("include/n.h", "#define N 5")
    checkouts[1].build(*sources, "-I", checkout.root / "include", targets="gfx90a", env=env)
    assert checkouts[0].image("gfx90a").read_bytes() != checkouts[1].image("gfx90a").read_bytes()


@pytest.mark.parametrize("source", ["k.c", "k.cu"])
@pytest.mark.parametrize("cache", ["ccache", "sccache"])
def test_a_cache_gives_the_bytes_and_the_headers_of_a_plain_build(
    project, llvm, cuda, cache, source
):
    project.kernel(source, body="*y = N;", before='#include "n.h"')
    env = {"CUDA_PATH": cuda, f"{cache.upper()}_DIR": project.root / "cache"}
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        env["SCCACHE_SERVER_PORT"] = probe.getsockname()[1]
    options = {"targets": "gfx90a compute_80 host", "env": env}
    run("sccache", "--start-server", env=env)
    try:
        for number in [1, 2, 1]:
            project.write("n.h", f"#define N {number}")
            project.build(source, "--compiler-launcher", cache, **options)
            cached = project.files()
            shutil.rmtree(project.out)
            project.build(source, **options)
            assert project.files() == cached
    finally:
        run("sccache", "--stop-server", env=env)
