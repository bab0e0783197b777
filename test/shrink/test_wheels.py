"""Shrunk wheels, checked by the tools that Python's packagers use."""

import json
import zipfile

import pytest

from harness import devbin, package, run
from shrink.hand_linked import cubins_in, large_cubin, link, registered_fatbins, three_gpus


def wheel_tool(*arguments, **options):
    directory = package("wheel-tools") / "bin"
    environment = {"PATH": f"{directory}:/usr/bin:/bin", **options.pop("env", {})}
    return run(directory / "python", "-m", *arguments, env=environment, **options)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    tree = directory / "tree"
    (tree / "my_ops").mkdir(parents=True)
    (tree / "my_ops" / "__init__.py").write_text("")
    for seed, name in enumerate(["liba.so", "libb.so"]):
        library = link(directory, [("registered", three_gpus(seed))], "-shared", "-fPIC")
        library.rename(tree / "my_ops" / name)
    link(directory, [("registered", three_gpus())], "recorder.c", name="tool", runtime=False)
    (directory / "tool").rename(tree / "my_ops" / "static_tool")
    info = tree / "my_ops-1.0+cu13.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(
        "Metadata-Version: 2.1\nName: My.Ops\nVersion: 1.0+cu13\n\nText\n"
    )
    (info / "WHEEL").write_text(
        "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-linux_x86_64\n"
    )
    wheel_tool("wheel", "pack", tree, "-d", directory)
    return next(directory.glob("*.whl"))


def install(requirement, wheels, target):
    wheel_tool("pip", "install", "--no-index", "-f", wheels, "--target", target, requirement)
    return target / "my_ops"


def test_a_pruned_wheel_has_a_right_record(wheel, tmp_path):
    summary = devbin("shrink", wheel, "-o", tmp_path / "dist", "--keep", "sm_90").stdout
    output = tmp_path / "dist" / wheel.name
    assert output.stat().st_size < 0.45 * wheel.stat().st_size
    assert "my_ops/liba.so: " in summary and "my_ops/static_tool: " in summary
    wheel_tool("wheel", "unpack", output, "-d", tmp_path)  # It checks every hash.
    installed = install("my-ops", output.parent, tmp_path / "site")
    for name in "liba.so", "static_tool":
        (registered,) = registered_fatbins(installed / name, wheel.parent)
        assert cubins_in(registered) == [large_cubin("sm_90")]

    devbin("shrink", wheel, "-o", tmp_path / "again.whl", "--keep", "sm_90")
    assert (tmp_path / "again.whl").read_bytes() == output.read_bytes()


def test_an_extra_installs_the_wheel_of_one_family(wheel, tmp_path):
    dist = tmp_path / "dist"
    summary = devbin("shrink", wheel, "-o", dist, "--repack", "--side-files").stdout
    assert "not repacked: it does not import __cudaRegisterFatBinary" in summary
    assert len(list(dist.iterdir())) == 4
    for each in dist.iterdir():
        wheel_tool("wheel", "unpack", each, "-d", tmp_path / "unpacked")

    installed = install("my-ops[sm-9x]", dist, tmp_path / "one")
    assert sorted(path.name for path in installed.glob("*.dbside")) == [
        "liba.so.sm_9x.dbside",
        "libb.so.sm_9x.dbside",
    ]
    (registered,) = registered_fatbins(installed / "libb.so", wheel.parent)
    assert cubins_in(registered) == [large_cubin("sm_90", 1)]
    images = json.loads(devbin("inspect", "--json", installed / "liba.so").stdout)
    assert "[sm-8x]==1.0+cu13" in json.dumps(images)

    installed = install("my-ops[all-gpus]", dist, tmp_path / "all")
    assert len(cubins_in(registered_fatbins(installed / "liba.so", wheel.parent)[0])) == 3


@pytest.mark.parametrize("flags", [("--keep", "sm_90"), ("--repack",)])
def test_auditwheel_repairs_the_result(wheel, tmp_path, flags):
    devbin("shrink", wheel, "-o", tmp_path / "dist", *flags)
    environment = {"LD_LIBRARY_PATH": wheel.parent}
    repair = ["repair", "--strip", "-w", tmp_path / "repaired", tmp_path / "dist" / wheel.name]
    wheel_tool("auditwheel", *repair, env=environment)
    (repaired,) = (tmp_path / "repaired").iterdir()
    assert any("libcudart-" in name for name in zipfile.ZipFile(repaired).namelist())
    installed = install("my-ops", repaired.parent, tmp_path / "site")
    (registered,) = registered_fatbins(installed / "liba.so", "/nowhere")
    assert large_cubin("sm_90") in cubins_in(registered)
