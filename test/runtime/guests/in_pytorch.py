"""Launches from the specified library, on PyTorch's tensors and streams, and in a CUDA graph."""

import ctypes
import sys

import torch

library = ctypes.CDLL(sys.argv[1])


def double(tensor):
    stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
    assert library.scale2(b"cuda", ctypes.c_void_p(tensor.data_ptr()), tensor.numel(), stream) == 0


values = torch.arange(100_000, dtype=torch.float32, device="cuda")
start = values.clone()
torch.cuda.synchronize()

# The library's first use, and so its load, falls inside the capture.
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    values += 1
    double(values)
assert torch.equal(values, start), "a capture must run nothing"
graph.replay()
graph.replay()
assert torch.equal(values, ((start + 1) * 2 + 1) * 2)

torch.cuda.synchronize()
with torch.cuda.stream(torch.cuda.Stream()):
    torch.cuda._sleep(100_000_000)  # On any other stream, our kernel would overtake the copy.
    values.copy_(start)
    double(values)
    assert torch.equal(values, start * 2)
print("checked on", torch.cuda.get_device_name())
