"""with_torch.py PACK DEVICE: PyTorch's tensors, streams, graphs and compiler."""

import sys
import unittest

import torch

import devbin

raises = unittest.TestCase().assertRaisesRegex
saxpy, device = devbin.Pack(sys.argv[1]).kernel("saxpy"), sys.argv[2]


class OldTensor(torch.Tensor):
    """Takes the path of versions with no C exchange API."""

    __dlpack_c_exchange_api__ = None


def add_twice(x, y, **options):
    saxpy(2.0, x, y, x.numel(), grid=-(-x.numel() // 64), block=64, **options)
    return y


@torch.library.custom_op("devbin_test::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return add_twice(x.contiguous(), x.new_zeros(x.shape))


@twice.register_fake
def _(x):
    return x.new_empty(x.shape)


def check_streams_and_graphs(x):
    y, side, graph = torch.zeros_like(x), torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        torch.cuda._sleep(100_000_000)  # A launch on another stream would overtake the fill.
        add_twice(x, y.fill_(1))
    add_twice(x, y, stream=side)
    side.synchronize()
    assert torch.equal(y, 4 * x + 1)
    with torch.cuda.graph(graph):
        add_twice(x, y)
    graph.replay()
    graph.replay()
    assert torch.equal(y, 8 * x + 1)
    with raises(ValueError, "is on host, but the kernel runs on cuda:0"):
        add_twice(x.cpu(), y)


values = torch.arange(101.0, device=device)[1:]
for kind in (torch.Tensor, OldTensor):
    x = values.as_subclass(kind)
    assert torch.equal(add_twice(x, torch.ones_like(x)), 2 * x + 1)
    assert torch.equal(add_twice(x.clone().requires_grad_(), torch.zeros_like(x)), 2 * x)
    add_twice(x[:0], torch.empty_like(x[:0]))
    with raises(TypeError, "array of bfloat16; convert it to float32"):
        add_twice(x.bfloat16(), x)
    with raises(Exception, "(?i)meta"):
        add_twice(x.to("meta"), x)
    if device == "cuda":
        check_streams_and_graphs(x)

for mode in ["default", "reduce-overhead"] if device == "cuda" else ["default"]:
    compiled = torch.compile(lambda x: twice(x + 1) + 1, fullgraph=True, mode=mode)
    for step in range(3):
        assert torch.equal(compiled(values + step), 2 * (values + step) + 3)
