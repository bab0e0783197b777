"""The images that the benchmarks pack, and the vendors' smallest containers for them."""

import hashlib
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import SOURCE_DIR, devbin, package, run
from ratios import Unavailable, input_cache

CORPUS = SOURCE_DIR / "test" / "corpus"
CUB_SMS = [75, 80, 86, 89, 90, 100, 120]
AMD_TARGETS = (
    "gfx9-generic gfx90a gfx9-4-generic gfx10-1-generic gfx10-3-generic gfx11-generic gfx12-generic"
)


def cub_cubins() -> list[Path]:
    cubins = [input_cache("cub") / f"cub.sm_{sm}.cubin" for sm in CUB_SMS]
    for sm, cubin in zip(CUB_SMS, cubins, strict=True):
        if not cubin.exists():
            nvcc = package("cuda") / "bin" / "nvcc"
            run(nvcc, "-cubin", f"-arch=sm_{sm}", CORPUS / "block_algorithms.cu", "-o", cubin)
    return cubins


def curand_cubins(first: int, last: int) -> list[Path]:
    """Numbered as cuobjdump numbers them."""
    directory = input_cache("curand")
    if not any(directory.iterdir()):
        library = package("cuda") / "lib64" / "libcurand.so"
        if not library.exists():
            raise Unavailable(f"{library} is missing; install the whole CUDA 13.0 toolkit")
        run(package("cuobjdump") / "bin" / "cuobjdump", "-xelf", "all", library, cwd=directory)
    return [next(directory.glob(f"*.{number}.sm_*.cubin")) for number in range(first, last + 1)]


def amd_code_objects() -> list[Path]:
    directory = input_cache("amd")
    devbin("build", CORPUS / "kernel_library.c", "--targets", AMD_TARGETS, "-o", directory)
    return sorted(directory.glob("*.so"))


def fatbinary_command(cubins: list[Path], output: Path) -> list[str]:
    images = [f"--image3=kind=elf,sm={path.stem.split('sm_')[-1]},file={path}" for path in cubins]
    tool = package("cuda") / "bin" / "fatbinary"
    return [str(tool), f"--create={output}", "--compress-all", "--compress-mode=size", *images]


def concat_command(cubins: list[Path], output: Path) -> list[str]:
    """NVIDIA's smallest container, from CUDA 13.5. The driver of CUDA 13.0 does not load it."""
    tool = next(package("cuda13.5").glob("lib/*/*/nvidia/cu13/bin/fatbinary"))
    return [str(tool), "--concat", *fatbinary_command(cubins, output)[1:]]


def bundler_command(objects: list[Path], output: Path) -> list[str]:
    """As clang bundles HIP code, with an empty entry for the host."""
    targets = ",".join(["host-x86_64-unknown-linux-gnu-", *[f"hipv4-{p.stem}" for p in objects]])
    return [
        str(package("llvm-22") / "bin" / "clang-offload-bundler"),
        *["--type=o", "--compress", "--compression-level=19", f"--targets={targets}"],
        *[f"--input={path}" for path in ["/dev/null", *objects]],
        f"--output={output}",
    ]


def pack_afresh(images: list[Path], compression: str, output: Path) -> None:
    """With no earlier pack to copy from."""
    output.unlink(missing_ok=True)
    devbin("pack", *[f"corpus={path}" for path in images], "--compress", compression, "-o", output)


def file_hashes(paths: list[Path]) -> list[bytes]:
    return sorted(hashlib.sha256(path.read_bytes()).digest() for path in paths)


def extracted_hashes(container: Path) -> list[bytes]:
    with TemporaryDirectory() as directory:
        devbin("extract", container, "-o", directory)
        return file_hashes([path for path in Path(directory).rglob("*") if path.is_file()])


def checked_pack_size(images: list[Path], pack: Path) -> int:
    assert extracted_hashes(pack) == file_hashes(images), "an image changed"
    return pack.stat().st_size
