"""Many threads, and a failure of each driver call, with the runtime built under each sanitizer."""

from pathlib import Path

import pytest

from gtest_programs import cases_of
from harness import SOURCE_DIR, package, run
from simulated_amd.releases import PROGRAM

SCENARIOS = Path(__file__).parent / "scenarios"

# These are not instrumented, so their own locking is unseen. HIP compiles kernels with LLVM.
UNSEEN = ["libhsa-runtime64.so", "libamdhip64.so", "libamd_comgr.so", "libLLVM.so"]
UNSEEN += ["libclang-cpp.so", "libsimulated_amd.so"]
# These keep pointers in GPU memory, which is not searched. The scenario counts what we hold there.
LEAKY = ["libhsa-runtime64.so", "libamdhip64.so"]


@pytest.fixture(scope="module", params=["thread", "address"])
def sanitized(request, tmp_path_factory):
    """The stress scenarios and the whole runtime, compiled as one unit, and their environment."""
    directory = tmp_path_factory.mktemp("sanitized")
    sources = [
        *(
            source
            for source in sorted((SOURCE_DIR / "runtime").rglob("*.cc"))
            if not source.name.endswith("_test.cc") and source.parent.name != "builtins"
        ),
        SOURCE_DIR / "targets" / "match.cc",
        *(SOURCE_DIR / "support" / name for name in ["text.cc", "version.cc"]),
        *(SOURCE_DIR / "support").glob("mapped_file*.cc"),
        SCENARIOS / "driver_spy.cc",
        SCENARIOS / "stress.cc",
    ]
    (directory / "unit.cc").write_text("".join(f'#include "{source}"\n' for source in sources))
    (directory / "hsa").symlink_to(package("rocm") / "include" / "hsa")
    # Or AMD's libraries would bind to our instrumented copies of the standard library's templates.
    (directory / "exports").write_text("{ local: *; };")
    run(
        *["g++", "-std=c++20", "-g1", f"-fsanitize={request.param}"],
        *[f"-I{path}" for path in (SOURCE_DIR, SOURCE_DIR / "runtime" / "include", directory)],
        *[directory / "unit.cc", "-o", directory / "stress", "-Wl,--wrap=dlsym"],
        f"-Wl,--version-script={directory / 'exports'}",
        *["-lgmock_main", "-lgmock", "-lgtest", "-lzstd", "-lxxhash"],
    )
    (directory / "races").write_text("".join(f"called_from_lib:{name}\n" for name in UNSEEN))
    (directory / "leaks").write_text("".join(f"leak:{name}\n" for name in LEAKY))
    return directory / "stress", {
        # ROCr never joins its threads.
        "TSAN_OPTIONS": f"suppressions='{directory / 'races'}':report_thread_leaks=0",
        "LSAN_OPTIONS": f"suppressions='{directory / 'leaks'}':print_suppressions=0",
        # The simulated driver is preloaded first, and LLVM sets a signal stack of its own.
        "ASAN_OPTIONS": "verify_asan_link_order=0:use_sigaltstack=0",
    }


@pytest.mark.parametrize("backend", ["hsa", "hip"])
@pytest.mark.parametrize(
    "name", [case.partition(".")[2] for case in cases_of(PROGRAM) if case.startswith("Stress.")]
)
def test_under_sanitizers(scenario, sanitized, name, backend):
    program, options = sanitized
    result = scenario(f"Stress.{name}", backend, program=program, env=options)
    assert "Sanitizer:" not in result.stderr
