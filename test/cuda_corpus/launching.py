"""Builds the corpus's files, and launches its cases through the Python package."""

import importlib
import sys
from pathlib import Path

import numpy as np

import harness
from cuda_corpus.cases import Out
from python_programs import PACKAGE_PATH

KERNELS = Path(__file__).with_name("kernels")
RECORDED = Path(__file__).with_name("recorded.npz")
# An sm_80 cubin runs only on its own generation, so later GPUs get the PTX.
GPU_TARGETS = "sm_80 compute_80"


def build(file, directory, *flags):
    """Returns a pack of the file's images."""
    images, pack = directory / file, directory / f"{file}.dbpack"
    source = KERNELS / f"{file}.cu"
    harness.devbin("build", source, *flags, "-o", images, "--work-dir", directory / "work")
    harness.devbin("pack", images, "-o", pack)
    return pack


def initial_values(arguments):
    """Scalars, and flat arrays."""
    values = (each.initial if isinstance(each, Out) else each for each in arguments)
    return [value.ravel() if value.ndim else value for value in values]


def launch(case, pack, device_name):
    """Returns each output under its name in recorded.npz, and checks that no input changed."""
    if str(PACKAGE_PATH) not in sys.path:
        sys.path.insert(0, str(PACKAGE_PATH))
    devbin = importlib.import_module("devbin")
    device = devbin.Device(device_name)

    def upload(array):
        buffer = device.alloc(array.nbytes)  # It has no type, so it also fits a bfloat16 pointer.
        buffer.copy_from(array)
        return buffer

    arguments = case.arguments()
    values = initial_values(arguments)
    passed = [upload(value) if value.ndim else value for value in values]
    kernel = device.load(devbin.Pack(pack)).kernel(case.kernel)
    kernel(*passed, grid=case.grid, block=case.block, shared_bytes=case.shared_bytes)

    outputs = {}
    for index, (argument, value, buffer) in enumerate(zip(arguments, values, passed, strict=True)):
        if value.ndim:
            after = buffer.copy_to(np.empty_like(value))
            if isinstance(argument, Out):
                outputs[f"{case.name}.{index}"] = after
            else:
                np.testing.assert_array_equal(after, value, f"input {index} changed")
    return outputs


def check(case, outputs, recorded=None):
    """Compares the outputs with the recorded ones if given, and else with NumPy's."""
    for index, argument in enumerate(case.arguments()):
        if isinstance(argument, Out):
            name = f"{case.name}.{index}"
            assert recorded is None or name in recorded, f"{name} is not recorded; run record.py"
            expected = argument.expected if recorded is None else recorded[name]
            argument.check(outputs[name], expected, name)
