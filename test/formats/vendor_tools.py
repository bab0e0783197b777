"""What LLVM's and NVIDIA's own tools say of a binary, in the shape of `devbin inspect --json`."""

import re

from formats.samples import llvm, tool
from harness import package, run


def cuda_library(name):
    root = package("cuda-libraries")
    return min([*root.glob(f"lib*/{name}*"), *root.glob(f"targets/*/lib/{name}*")])


def cuobjdump(*arguments, **options):
    return run(tool("cuobjdump", "cuobjdump"), *arguments, **options).stdout


def cubin_resources(path):
    """By function: registers, shared bytes and scratch bytes."""
    pattern = r"Function (\S+):\s+REG:(\d+) STACK:(\d+) SHARED:(\d+)"
    found = re.findall(pattern, cuobjdump("-res-usage", path))
    return {name: (int(used), int(shared), int(stack)) for name, used, stack, shared in found}


def resources_of(image):
    fields = ("registers", "shared_bytes", "scratch_bytes")
    return {kernel["name"]: tuple(kernel[field] for field in fields) for kernel in image["kernels"]}


def _field(text, name):
    return re.search(rf"\.{name}: +(\S+)", text)[1]


def readobj_code_object(path):
    """The target, and by kernel: its parameters, its hidden ones, and its resources."""
    text = run(llvm("llvm-readobj"), "--notes", path).stdout
    kernels = {}
    for kernel in re.split(r"^  - (?=\.)", text, flags=re.M)[1:]:
        arguments = [
            (int(_field(each, "offset")), int(_field(each, "size")), _field(each, "value_kind"))
            for each in re.split(r"^      - (?=\.)", kernel, flags=re.M)[1:]
        ]
        sizes = ("vgpr_count", "group_segment_fixed_size", "private_segment_fixed_size")
        kernels[_field(kernel, "symbol").removesuffix(".kd")] = (
            [argument[:2] for argument in arguments if not argument[2].startswith("hidden_")],
            [argument for argument in arguments if argument[2].startswith("hidden_")],
            tuple(int(_field(kernel, size)) for size in sizes),
        )
    return re.search(r"amdhsa\.target: +'?amdgcn-amd-amdhsa--([^'\s]+)", text)[1], kernels


def as_readobj_gives_it(image):
    resources = resources_of(image)
    return image["target"], {
        kernel["name"]: (
            [(param["offset"], param["size"]) for param in kernel["params"]],
            [tuple(param.values()) for param in kernel.get("hidden_params", [])],
            resources[kernel["name"]],
        )
        for kernel in image["kernels"]
    }
