"""The cost of a launch on a real NVIDIA GPU, against the driver alone."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import BUILD_DIR, SOURCE_DIR, devbin, run
from ratios import Row, Unavailable
from runtime_programs import link_with_runtime

KERNELS = SOURCE_DIR / "test" / "runtime" / "every_backend" / "kernels.c"
DEPENDENT_KERNELS = SOURCE_DIR / "test" / "runtime" / "real_cuda" / "launches.cu"


def time_launches(kind: str, source: Path, model: str) -> list[tuple[float, float]]:
    with TemporaryDirectory() as name:
        images, pack = Path(name, "images"), Path(name, "kernels.dbpack")
        devbin("build", source, "--targets", model, "-o", images)
        devbin("pack", images, "-o", pack)
        output = run(BUILD_DIR / "test" / "benchmarks" / "launch_time", kind, pack).stdout
    return [(float(ours), float(raw)) for ours, raw in map(str.split, output.splitlines())]


def launcher_row(model: str) -> Row:
    kernels = SOURCE_DIR / "test" / "launchers"
    with TemporaryDirectory() as name:
        devbin("build", kernels / "plain.c", "--targets", model, "-o", "blas", cwd=name)
        devbin("pack", "blas", "-o", "blas.dbpack", cwd=name)
        flags = ["--name=blas", "--launchers", f"--launcher-include={kernels / 'params.h'}"]
        sources = devbin("embed", "blas.dbpack", *flags, "-o", name, cwd=name).stdout.splitlines()
        main = Path(__file__).with_name("launcher_time.cc")
        compiler = ("c++", "-std=c++20", "-O2", f"-I{name}")
        program = link_with_runtime(Path(name, "app"), main, *sources, compiler=compiler)
        ours, raw = map(float, run(program).stdout.split())
    return Row("A launch through a launcher / `cuLaunchKernel`", ours, raw, "µs", 1.03)


def measure() -> list[Row]:
    devices = json.loads(devbin("doctor", "--json", "--no-self-test").stdout)["devices"]
    if devices[0]["name"] != "cuda:0":
        raise Unavailable("needs an NVIDIA GPU")
    model = devices[0]["model"]
    (plain,) = time_launches("plain", KERNELS, model)
    rows = [
        launcher_row(model),
        Row("A launch through a typed handle / `cuLaunchKernel`", *plain, "µs", 1.03),
    ]
    if int(model.removeprefix("sm_")) >= 90:
        call, replay = time_launches("dependent", DEPENDENT_KERNELS, model)
        rows += [
            Row("A dependent launch / `cuLaunchKernelEx`", *call, "µs", 1.05),
            Row("A chain of them in a graph, a kernel / `cuLaunchKernelEx`", *replay, "µs", 1.05),
        ]
    return rows
