"""AMD's real runtimes on a machine with no AMD GPU: the environment for a simulated run.

driver/ stands in for the kernel driver. ROCr and HIP load and relocate the real code object and
queue real packets; the stand-in then runs the `host` image of the kernel on those packets' bytes.
AMD machine code is never run.
"""

import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import harness

DRIVER = harness.BUILD_DIR / "test" / "simulated_amd" / "libsimulated_amd.so"
FIRST_GPU_ID = 4200  # As in driver/machine.h.
FIRST_RENDER_MINOR = 128
DATA_CACHE_OF_ANY_NODE = 0b1101
# libdrm's number for the family of each major version.
FAMILIES = {9: 141, 10: 143, 11: 145, 12: 152}


def environment(
    directory: Path,
    devices: Sequence[str] = ("gfx1100",),
    kernels: Iterable[Path] = (),
    libraries: Path | None = None,
) -> dict[str, str]:
    """The variables under which a program finds `devices` as hsa:N and hip:N.

    `kernels` supply the host images: each is a directory of built images, or any file that `devbin
    extract` reads, such as the program itself. Where two have the same kernels, the first is used.
    `libraries` is the directory of ROCr and HIP, by default that of ROCm 6.3.3, which loads no
    generic code. Files are written below `directory`.
    """
    assert DRIVER.exists(), f"{DRIVER} is not built; `build_tools/dev test` builds it"
    machine = Path(tempfile.mkdtemp(prefix="simulated-amd-", dir=directory))
    write_topology(machine / "topology", devices)
    collect_host_images(machine, kernels)
    search_path = [libraries or harness.package("rocm") / "lib", DRIVER.parent]
    return {
        "SIMULATED_AMD": str(machine),
        # By its bare name, since LD_PRELOAD cannot hold a path with a space.
        "LD_PRELOAD": DRIVER.name,
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, search_path)),
        "HSA_ENABLE_SDMA": "0",
    }


def collect_host_images(machine: Path, sources: Iterable[Path]) -> None:
    images: list[Path] = []
    for index, source in enumerate(sources):
        directory = source
        if not source.is_dir():
            directory = machine / f"extracted-{index}"
            harness.devbin("extract", source, "-o", directory)
        found = sorted(directory.rglob("*host--host*"))
        assert found, f"{source} holds no host image; add `host` to its targets"
        images += found
    (machine / "host_images").mkdir()
    for index, image in enumerate(images):
        shutil.copy(image, machine / "host_images" / f"{index:04}.so")


def write_topology(root: Path, devices: Sequence[str]) -> None:
    """What the kernel driver shows in sysfs: node 0 is the CPU, and each GPU is linked to it."""
    files = {
        "generation_id": "1\n",
        "system_properties": properties({"platform_oem": 0, "platform_id": 0, "platform_rev": 0}),
    }
    gpu_nodes = range(1, len(devices) + 1)
    files |= node_files(0, 0, {"cpu_cores_count": 1, "max_engine_clk_ccompute": 2000}, gpu_nodes)
    for gpu, processor in enumerate(devices):
        major = int(processor[3:-2])
        files |= node_files(gpu + 1, FIRST_GPU_ID + gpu, gpu_properties(gpu, processor), [0])
        files[f"nodes/{gpu + 1}/product"] = f"Simulated {processor}\n"
        files[f"nodes/{gpu + 1}/family"] = f"{FAMILIES[major]}\n"
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def node_files(
    node: int, gpu_id: int, own: Mapping[str, int], peers: Sequence[int]
) -> dict[str, str]:
    counts = {"mem_banks_count": 1, "caches_count": 1, "io_links_count": len(peers)}
    bank = {"heap_type": int(gpu_id != 0), "size_in_bytes": 4 << 30, "width": 64}
    files = {
        "gpu_id": f"{gpu_id}\n",
        "properties": properties({**counts, **own}),
        "caches/0/properties": properties({"level": 1, "size": 32, "type": DATA_CACHE_OF_ANY_NODE}),
        "mem_banks/0/properties": properties({**bank, "mem_clk_max": 1000}),
    }
    for index, peer in enumerate(peers):
        pci_express = {"type": 2, "node_from": node, "node_to": peer, "weight": 20, "flags": 1}
        files[f"io_links/{index}/properties"] = properties(pci_express)
    return {f"nodes/{node}/{name}": text for name, text in files.items()}


def gpu_properties(gpu: int, processor: str) -> dict[str, int]:
    major, minor, stepping = int(processor[3:-2]), int(processor[-2], 16), int(processor[-1], 16)
    return {
        "gfx_target_version": major * 10000 + minor * 100 + stepping,
        "wave_front_size": 64 if major == 9 else 32,
        "simd_count": 8,
        "simd_id_base": 0x80001000 + 0x100 * gpu,
        "simd_per_cu": 2,
        "cu_per_simd_array": 2,
        "simd_arrays_per_engine": 2,
        "array_count": 2,
        "num_xcc": 1,
        "max_waves_per_simd": 16,
        "max_slots_scratch_cu": 32,
        "lds_size_in_kb": 64,
        "vendor_id": 0x1002,
        "device_id": 0x744C,
        "location_id": 0x100 * (gpu + 1),
        "drm_render_minor": FIRST_RENDER_MINOR + gpu,
        "num_cp_queues": 8,
        "max_engine_clk_fcompute": 2000,
        "fw_version": 2140,
        # Bits 12 and 13 give the kind of doorbell: 64-bit, for AQL. With bit 29, for debugging,
        # ROCr would expect queue errors as exceptions, which the simulator does not raise.
        "capability": 0x0007A280,
    }


def properties(values: Mapping[str, int]) -> str:
    return "".join(f"{key} {value}\n" for key, value in values.items())
