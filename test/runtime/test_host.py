"""The host backend's stacks, threads and forks."""

from pathlib import Path

import pytest

from harness import BUILD_DIR, DEVBIN, SOURCE_DIR, devbin, run

HERE = Path(__file__).parent
# A complete image in the fixed ABI of host_abi.h, so that the test chooses the compiler's flags.
# Thread 1 makes a large frame and writes only its far end, while the others wait at a barrier.
LARGE_FRAME = """
#include <devbin/kernel/host_abi.h>
__attribute__((noinline)) static void write_far_end(uint32_t kib) {
  volatile char frame[kib << 10];
  for (int i = 0; i < 4096; ++i) frame[i] = 0;
}
const uint32_t devbin_params_k[] = {2, 0, 4, 4, 4};
void devbin_entry_k(const devbin_host_thread* self, const void* const* args) {
  const uint32_t kib = *(const uint32_t*)args[0], first_block = *(const uint32_t*)args[1];
  self->barrier(self);
  if (self->thread_id[0] == 1 && self->block_id[0] >= first_block) write_far_end(kib);
  self->barrier(self);
}
"""


@pytest.fixture(scope="module")
def launch_without_probes(tmp_path_factory):
    directory = tmp_path_factory.mktemp("large frame")
    (directory / "k.c").write_text(LARGE_FRAME)
    flags = ["-O1", "-shared", "-fPIC", "-fno-stack-clash-protection"]
    run("cc", *flags, "-I", SOURCE_DIR / "runtime/include", "k.c", "-o", "k.so", cwd=directory)

    def command(kib, first_block=0, grid=1):
        shape = ["--device", "host", "--grid", grid, "--block", 32]
        arguments = ["--arg", f"u32={kib}", "--arg", f"u32={first_block}"]
        return [DEVBIN, "run", directory / "k.so", *shape, *arguments]

    return command


def test_a_frame_within_the_documented_stack_size_works(launch_without_probes):
    run(*launch_without_probes(700))


@pytest.mark.parametrize("kib", [720, 800, 1024, 4096, 16000])
def test_a_larger_frame_never_reaches_another_threads_stack(launch_without_probes, kib):
    error = run(*launch_without_probes(kib), status=1).stderr
    assert "kernel 'k' crashed on host" in error and "700 KiB of stack" in error


def test_an_overflow_is_reported_once_whichever_worker_has_it(launch_without_probes):
    for first_block in range(200, 210):
        error = run(*launch_without_probes(800, first_block, first_block + 1), status=1).stderr
        assert error.count("crashed on host") == 1


def test_the_guards_fit_in_a_limited_address_space(launch_without_probes):
    run("prlimit", f"--as={400 << 20}", *launch_without_probes(700))


def test_threads_and_forks(run_each_case, tmp_path):
    devbin("build", HERE / "host" / "kernels.c", "--targets", "host", "-o", tmp_path / "images")
    devbin("pack", "images", "-o", "k.dbpack", cwd=tmp_path)
    run_each_case(BUILD_DIR / "test/runtime/host_concurrency", TEST_PACK=tmp_path / "k.dbpack")
