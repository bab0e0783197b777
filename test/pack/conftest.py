import shutil

import pytest

from harness import package, run
from ptx_images import write_ptx

AMD_SOURCE = "__attribute__((amdgpu_kernel)) void k(int* p) { *p = 7; }\n"


@pytest.fixture(scope="session")
def built_images(tmp_path_factory):
    """One kernel from ptxas and clang, and as PTX: each file by its target."""
    directory = tmp_path_factory.mktemp("images")
    images = {"compute_75": write_ptx(directory / "k.ptx")}
    for sm in ["sm_80", "sm_86", "sm_90"]:
        images[sm] = directory / f"k.{sm}.cubin"
        run(package("cuda") / "bin/ptxas", f"-arch={sm}", images["compute_75"], "-o", images[sm])
    source = tmp_path_factory.mktemp("source") / "k.c"
    source.write_text(AMD_SOURCE)
    clang = [package("llvm-22") / "bin/clang", "--target=amdgcn-amd-amdhsa", "-nogpulib", "-O2"]
    for target in ["gfx90a:xnack+", "gfx1100", "gfx11-generic"]:
        images[target] = directory / f"{len(images)}.hsaco"
        run(*clang, f"-mcpu={target}", source, "-o", images[target])
    return images


@pytest.fixture
def images(built_images, tmp_path, monkeypatch):
    """Makes a new working directory, with the images in its subdirectory `k`."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(built_images["sm_80"].parent, "k")
    return built_images
