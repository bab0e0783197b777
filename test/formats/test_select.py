"""`select` and `coverage`: what a device would get, asked on a machine with no GPU."""

import json

import pytest

from formats import samples
from formats.samples import ascend_object, cubin, fatbin, hsaco, inspect, make_pack, old, ptx, save
from harness import devbin


def select(path, device, *flags):
    return devbin("select", path, "--device", device, *flags).stdout.strip()


def no_match(path, device, *flags):
    return devbin("select", path, "--device", device, *flags, status=1).stderr


def coverage(path, *flags):
    """By device: the support of each module, then the minimum driver."""
    rows = json.loads(devbin("coverage", path, "--json", *flags).stdout)["devices"]
    return {
        row["device"]: (*(cell["support"] for cell in row["modules"]), row["least_driver"])
        for row in rows
    }


def test_an_old_driver_gets_the_cubin_and_not_ptx_that_is_too_new(tmp_path):
    images = {"compute_75": ptx(isa="9.0"), "sm_75": old("cuda_12_8.sm_75.cubin")}
    for path in (
        make_pack(tmp_path, {"k": images.values()}),
        save(tmp_path, "k.fatbin", fatbin(images, "size")),
    ):
        assert select(path, "7.5", "--driver", "12.4") == "sm_75"
        assert select(path, "8.6") == "compute_75"
        message = no_match(path, "8.6", "--driver", "12.4")
        assert "needs driver cuda-13.0 or newer, found cuda-12.4 (PTX ISA 9.0)" in message


def test_of_two_toolkits_cubins_a_driver_gets_the_newest_that_it_loads(tmp_path):
    pack = make_pack(tmp_path, {"k": [old("cuda_12_8.sm_120.cubin"), cubin("sm_120")]})
    for driver in "12.8", "13.0":
        (choice,) = json.loads(select(pack, "sm_120", "--driver", driver, "--json"))["modules"]
        assert (choice["target"], choice["least_driver"]) == ("sm_120", f"cuda-{driver}")
    message = no_match(pack, "sm_120", "--driver", "12.4")
    assert "does not run sm_120; that needs cuda-12.8" in message
    assert "built with CUDA 13.0" in no_match(
        save(tmp_path, "k.cubin", cubin("sm_120")), "sm_120", "--driver", "12.8"
    )
    assert coverage(pack)["sm_120"] == ("native", "cuda-12.8")


def test_each_module_is_chosen_apart(tmp_path):
    pack = make_pack(
        tmp_path, {"A": [hsaco("gfx90a:xnack-"), hsaco("gfx90a")], "B": [hsaco("gfx90a")]}
    )
    assert select(pack, "gfx90a:xnack-", "--module", "B") == "gfx90a"
    assert select(pack, "gfx90a:xnack-") == "A: gfx90a:xnack-\nB: gfx90a"
    assert select(pack, "gfx90a", "--module", "A") == "gfx90a"


def test_a_variant_is_chosen_by_its_tag(tmp_path):
    pack = make_pack(tmp_path, {"gemm": [ptx()], "gemm@tuned": [cubin("sm_90a")]})
    assert select(pack, "sm_90", "--module", "gemm") == "compute_75"
    assert select(pack, "sm_90", "--module", "gemm@tuned") == "sm_90a"
    result = devbin("select", pack, "--device", "sm_80", status=1)
    assert result.stdout == "gemm: compute_75\n"
    assert "module 'gemm@tuned' has no image for sm_80" in result.stderr
    typo = devbin("select", pack, "--device", "sm_90", "--module", "gemm@tunde", status=2)
    assert "closest is 'gemm@tuned'" in typo.stderr


def test_a_runtime_limited_to_v5_gets_v5_or_an_error_that_names_both_versions(tmp_path):
    exact_v6 = hsaco("gfx1100", "-mcode-object-version=6")
    modules = {"both": [hsaco("gfx11-generic"), hsaco("gfx1100")]}
    pack = make_pack(tmp_path, modules | {"generic": [hsaco("gfx11-generic")], "exact": [exact_v6]})
    assert select(pack, "gfx1100", "--driver", "rocm-6.1", "--module", "both") == "gfx1100"
    for module in "generic", "exact":
        message = no_match(pack, "gfx1100", "--driver", "rocm-6.1", "--module", module)
        assert "v6" in message and "v5" in message
    assert select(pack, "gfx1100", "--driver", "rocm-6.3", "--module", "exact") == "gfx1100"
    assert "exact:gfx1152" in no_match(pack, "gfx1152", "--driver", "rocm-6.3", "--module", "both")
    assert select(pack, "gfx1152", "--driver", "rocm-6.4", "--module", "both") == "gfx11-generic"


def test_an_image_that_no_driver_loads_is_never_the_answer(tmp_path):
    path = save(tmp_path, "k", fatbin({"sm_90": cubin("sm_90", "-c")}))
    assert "unlinked" in no_match(path, "sm_90")
    assert "not counting sm_90" in devbin("coverage", path, "--require", "9.0", status=1).stderr


def test_relocatable_code_counts_where_it_waits_for_the_programs_own_link(tmp_path):
    content = samples.host_object("__nv_relfatbin", fatbin({"sm_90": cubin("sm_90", "-c")}))
    assert select(save(tmp_path, "k.o", content), "sm_90") == "sm_90"


def test_a_missing_side_file_is_a_no_match_that_names_it(tmp_path):
    pack = make_pack(tmp_path, {"k": [cubin("sm_90"), hsaco("gfx90a")]}, "--side-files")
    side_file = next(image["side_file"] for image in inspect(pack) if image["target"] == "sm_90")
    (tmp_path / side_file).unlink()
    assert select(pack, "gfx90a") == "gfx90a"
    assert side_file in no_match(pack, "sm_90")
    assert [image["unloadable"] is None for image in inspect(pack)].count(False) == 1
    result = devbin("extract", pack, "-o", tmp_path / "out", status=4)
    assert side_file in result.stderr and "gfx90a.so" in result.stdout


def test_a_pack_serves_a_gpu_of_a_map_that_the_reader_lacks(tmp_path):
    rows = save(tmp_path, "map.toml", b'[amdgpu.gfx1199]\ngeneric = "gfx11-generic"\n')
    pack = make_pack(tmp_path, {"k": [hsaco("gfx11-generic")]}, "--map", rows)
    assert select(pack, "gfx1199") == "gfx11-generic"


def test_ascend_images_are_chosen_by_the_whole_name_of_the_soc(tmp_path):
    images = [("add.Ascend910B.o", ascend_object(0)), ("add.ascend910b1.o", ascend_object(1))]
    pack = make_pack(tmp_path, {"add": images}, "--attribute", "core=vector")
    assert select(pack, "Ascend910B") == "Ascend910B"
    (choice,) = json.loads(select(pack, "Ascend910B1", "--json"))["modules"]
    assert (choice["target"], choice["attributes"]) == ("Ascend910B1", {"core": "vector"})
    assert "no image for Ascend910B2" in no_match(pack, "Ascend910B2")

    files = samples.extract(pack, tmp_path / "out")
    (name,) = (name for name in files if files[name] == ascend_object(1))
    (image,) = inspect(tmp_path / "out" / name)
    assert (image["target"], image["format"]) == ("Ascend910B1", "ascend")
    assert list(samples.params_of(image)) == ["add_mix_aic", "add_mix_aiv"]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    modules = {
        "blas": [cubin("sm_90"), ptx(), hsaco("gfx11-generic"), hsaco("gfx90a:xnack-")],
        "fft": [cubin("sm_100a"), cubin("sm_90")],
    }
    return make_pack(tmp_path_factory.mktemp("library"), modules, "--excludes", "blas=sm_103")


def test_coverage_tells_native_from_jit_from_none(library):
    table = coverage(library)
    assert table["sm_70"] == table["sm_103"] == table["gfx942"] == ("none", "none", None)
    assert table["sm_86"] == ("jit", "none", "cuda-11.1")
    assert table["sm_90"] == ("native", "native", "cuda-13.0")
    assert table["sm_100"] == ("jit", "native", "cuda-13.0")
    assert table["gfx1152"] == ("native", "none", "rocm-6.4")
    assert table["gfx90a:xnack-"] == ("native", "none", "rocm-5.3")
    assert not any(device.startswith("Ascend") for device in table)


def test_coverage_under_one_vendors_driver(library):
    table = coverage(library, "--driver", "cuda-12.4")
    assert table["sm_90"] == ("jit", "none", "cuda-11.8")
    assert table["gfx1152"][0] == "native"
    assert "cuda-12.4" in devbin("coverage", library, "--driver", "12.4", status=2).stderr


def test_no_image_serves_a_gpu_under_a_driver_that_is_older_than_it(tmp_path):
    path = save(tmp_path, "k.ptx", ptx("sm_80", "7.0"))
    assert coverage(path)["sm_120"] == ("jit", "cuda-12.8")
    assert coverage(path, "--driver", "12.7")["sm_120"] == ("none", None)
    devbin("coverage", path, "--require", "12.0", "--driver", "12.8")
    for command in ["coverage", path, "--require"], ["select", path, "--json", "--device"]:
        result = devbin(*command, "12.0", "--driver", "cuda-11.4", status=1)
        assert "driver cuda-11.4 does not run sm_120; that needs cuda-12.8" in result.stderr
    assert json.loads(result.stdout)["modules"] == [{"module": "k", "target": None}]


def test_loose_images_with_the_same_kernels_are_one_module(tmp_path):
    other = cubin("sm_80", source=ptx().replace(b"saxpy", b"daxpy"))
    members = {
        "a.o": samples.host_object(".rodata", cubin("sm_80") + other + hsaco("gfx90a")),
        "b.o": samples.host_object(".rodata", cubin("sm_90a") + cubin("sm_80")),
    }
    path = save(tmp_path, "k.a", samples.archive(members))
    assert [(image["module"], image["target"]) for image in inspect(path, "--list")] == [
        ("k", "sm_80"),
        ("k", "gfx90a"),
        ("k", "sm_90a"),
        ("k.2", "sm_80"),
        ("k.3", "sm_80"),
    ]
    devbin("coverage", path, "--module", "k", "--require", "8.0 9.0 gfx90a")


def test_coverage_tables_name_the_products(library):
    lines = devbin("coverage", library).stdout.splitlines()
    (hopper,) = (line for line in lines if line.startswith("sm_90 "))
    assert hopper.split()[:4] == ["sm_90", "native", "native", "cuda-13.0"]
    assert hopper.index("H100") >= lines[0].index("products")
    markdown = devbin("coverage", library, "--markdown").stdout
    assert markdown.startswith("| GPU | blas | fft | minimum driver | products |\n|---|")
    assert "\n| sm_86 | JIT | none | cuda-11.1 | " in markdown


def test_many_modules_that_are_alike_share_a_column(tmp_path):
    modules = {f"m{i}": [cubin("sm_90")] for i in range(8)} | {"odd": [ptx()]}
    heading = devbin("coverage", make_pack(tmp_path, modules), "--markdown").stdout.splitlines()[0]
    assert heading == "| GPU | m0 and 7 more | odd | minimum driver | products |"


def test_require_fails_a_library_that_leaves_a_gpu_out(tmp_path):
    content = samples.host_object(".nv_fatbin", fatbin({"sm_100a": cubin("sm_100a")}))
    path = save(tmp_path, "libk.o", content)
    devbin("coverage", path, "--require", "10.0")
    message = devbin("coverage", path, "--require", "8.6;10.0", status=1).stderr
    assert message.splitlines()[0].endswith("leaves out sm_86 (8.6)")
    assert "gfx942" in devbin("coverage", path, "--require", "gfx942", status=1).stderr


def test_require_takes_families_and_asks_every_module(library):
    devbin("coverage", library, "--require", "gfx110X-all", "--require", "8.6", "--module", "blas")
    assert "'fft'" in devbin("coverage", library, "--require", "gfx110X-all", status=1).stderr
    devbin("coverage", library, "--require", "sm90", status=2)
    devbin("coverage", library, "--require", "", status=2)


def test_code_object_v5_is_not_chosen_for_rocm_5_2(tmp_path):
    v4, v5 = hsaco("gfx90a", "-mcode-object-version=4"), hsaco("gfx90a")
    message = no_match(save(tmp_path, "k", v5), "gfx90a", "--driver", "rocm-5.2")
    assert "needs driver rocm-5.3 or newer" in message
    assert select(save(tmp_path, "k", v4), "gfx90a", "--driver", "rocm-5.2") == "gfx90a"


def test_orin_gets_a_desktop_cubin_from_cuda_13_2(tmp_path):
    path = save(tmp_path, "k", fatbin({"sm_80": cubin("sm_80")}, "size"))
    assert select(path, "8.7") == select(path, "8.7", "--driver", "13.2") == "sm_80"
    assert "needs driver cuda-13.2" in no_match(path, "8.7", "--driver", "13.0")
    assert coverage(path)["sm_87"] == ("native", "cuda-13.2")
    devbin("pack", path, "--excludes", "sm_87", "-o", tmp_path / "k.dbpack")
    assert "excludes" in no_match(tmp_path / "k.dbpack", "8.7")


def test_the_hint_names_the_compiler_that_a_gpu_needs(tmp_path):
    pack = make_pack(tmp_path, {"k": [hsaco("gfx11-generic"), hsaco("gfx9-4-generic")]})
    assert "needs clang 20 or older; no generic target includes it" in no_match(pack, "gfx940")
    assert "needs clang 23 or newer" in no_match(pack, "gfx1170")


def test_an_hsa_isa_name_is_a_device(library):
    name = "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-"
    assert select(library, name, "--module", "blas") == "gfx90a:xnack-"
    devbin("coverage", library, "--require", name, "--module", "blas")


def test_a_directory_reads_as_the_pack_that_is_made_from_it(tmp_path):
    modules = {"k": [cubin("sm_80"), ptx()], "k@tuned": [cubin("sm_90a")]}
    pack = make_pack(tmp_path, modules, "--excludes", "sm_86", "--attribute", "tile=64")
    files = samples.extract(pack, tmp_path / "out")
    directory = tmp_path / "out/k"

    def described(path):
        return [image | {"stored_size": None} for image in inspect(path)]

    assert described(directory) == described(pack)
    assert coverage(directory) == coverage(pack)
    assert select(directory, "9.0") == "k: compute_75\nk@tuned: sm_90a"
    assert "excludes" in no_match(directory, "8.6", "--module", "k")
    assert samples.extract(directory, tmp_path / "again") == files

    (directory / "nvptx64-nvidia-cuda--sm_80.cubin").unlink()
    assert "missing, though the manifest lists it" in devbin("inspect", directory, status=4).stderr
