"""A producer for `devbin build`: triton_producer.py TARGET OUTPUT. Needs no GPU."""

import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def add_one(values, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(values + offsets, tl.load(values + offsets) + 1)


target, output = sys.argv[1:]
if target.startswith("sm_"):
    gpu, form = GPUTarget("cuda", int(target[3:].rstrip("a")), 32), "cubin"
else:
    gpu, form = GPUTarget("hip", target, 64 if target.startswith("gfx9") else 32), "hsaco"
source = triton.compiler.ASTSource(
    add_one, {"values": "*fp32", "BLOCK": "constexpr"}, {"BLOCK": 128}
)
Path(output).write_bytes(triton.compile(source, target=gpu).asm[form])
