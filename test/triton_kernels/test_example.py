"""examples/pytorch_library, from its wheel."""

import pytest

from triton_kernels.example_library import EXAMPLE, install_example, run_example


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    directory = tmp_path_factory.mktemp("site")
    install_example(directory)
    return directory


def test_it_has_25_lines_beyond_its_kernels():
    files = ["pyproject.toml", "CMakeLists.txt", "fast_ops/__init__.py"]
    lines = [line for name in files for line in (EXAMPLE / name).read_text().splitlines() if line]
    assert len(lines) <= 25


@pytest.mark.opt_in
def test_its_kernels_are_right_in_tritons_interpreter(tmp_path):
    run_example("interpreted", tmp_path, TRITON_INTERPRET=1)


@pytest.mark.opt_in
def test_its_wheel_builds_and_traces_with_triton_hidden(site):
    run_example("traced", site)


@pytest.mark.device("cuda")
def test_it_equals_the_jit_eagerly_in_a_graph_and_compiled(site, tmp_path):
    run_example("jit", site, TRITON_CACHE_DIR=tmp_path / "jit")
    assert any(tmp_path.glob("jit/**/*.cubin"))
    run_example("shipped", site)
    caches = dict.fromkeys(["TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"], tmp_path / "inductor")
    run_example("inductor", site, **caches)
    assert not any(tmp_path.glob("inductor/**/*.cubin"))
