"""Runs the kernels of examples/pytorch_library: example_program.py STEP DIRECTORY."""

import json
import statistics
import sys
import time
from pathlib import Path

import torch

step, directory = sys.argv[1], Path(sys.argv[2])


def inputs(device):
    torch.manual_seed(0)
    rows = [(torch.randn(7, n).to(device),) for n in (1, 200, 256, 5000)]
    shapes = [(64, 64, 64), (70, 33, 45), (1030, 96, 80)]
    pairs = [(torch.randn(m, k), torch.randn(k, n)) for m, n, k in shapes]
    return {
        "softmax": rows,
        "matmul": [[each.half().to(device) for each in pair] for pair in pairs],
    }


def jit_softmax(x):
    from kernels import softmax

    out, n = torch.empty_like(x), x.shape[1]
    softmax.fn[(len(x),)](x, out, n, BLOCK=256 if n <= 256 else 2048, num_warps=4, num_stages=3)
    return out


def jit_matmul(a, b):
    from kernels import matmul

    (m, k), n, tile = a.shape, b.shape[1], 32 if len(a) < 1024 else 64
    out = a.new_empty(m, n)
    matmul.fn[(-(m // -tile),)](a, b, out, m, n, k, TILE=tile, num_warps=4, num_stages=3)
    return out


def jit(device="cuda"):
    results = {}
    for name, cases in inputs(device).items():
        results[name] = [globals()[f"jit_{name}"](*case) for case in cases]
        for case, result in zip(cases, results[name], strict=True):
            expected = (
                case[0].softmax(1) if name == "softmax" else case[0].float() @ case[1].float()
            )
            torch.testing.assert_close(result, expected.to(result.dtype), atol=0.02, rtol=0.002)
    torch.save(results, directory / "jit.pt")


def interpreted():
    jit("cpu")


def shipped_cases():
    """Yields each function of the wheel with its arguments, and the JIT's or PyTorch's result."""
    import fast_ops

    cases, expected = inputs("cuda"), torch.load(directory / "jit.pt")
    cases["square"] = cases["softmax"]
    expected["square"] = [x * x for (x,) in cases["square"]]
    for name, results in expected.items():
        for case, result in zip(cases[name], results, strict=True):
            yield getattr(fast_ops, name), case, result


def shipped():
    sys.modules["triton"] = None
    for function, case, result in shipped_cases():
        assert torch.equal(function(*case), result), function
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            captured = function(*case)
        captured.zero_()
        graph.replay()
        assert torch.equal(captured, result), function
        compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
        assert torch.equal(compiled(*case), result), function


def inductor():
    """torch.compile's default backend refuses any GPU graph unless it can import Triton."""
    for function, case, result in shipped_cases():
        assert torch.equal(torch.compile(function, fullgraph=True)(*case), result), function


def traced():
    """With no GPU: each function traces into one graph, and names a variant that the pack has."""
    sys.modules["triton"] = None
    import fast_ops

    cases = inputs("meta")
    for name, arguments in [*cases.items(), ("square", cases["softmax"])]:
        for case in arguments:
            graph = torch._dynamo.export(getattr(fast_ops, name))(*case).graph_module.graph
            (call,) = [node for node in graph.nodes if "fast_ops.run" in str(node.target)]
            module, _, variant = call.args[0].partition("@")
            assert name == "square" or variant in fast_ops.ops.variants(module), call.args[0]


def time_launches(prepare):
    """Prints the seconds of the first call with its result, and of a steady launch."""
    a, b, out = torch.randn(3, 64, 64).half().cuda()
    torch.cuda.synchronize()
    start = time.perf_counter()
    launch = prepare(a, b, out)
    launch()
    torch.cuda.synchronize()
    first, times = time.perf_counter() - start, []
    for _ in range(200):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(200):
            launch()
        times.append((time.perf_counter() - start) / 200)
    print(json.dumps([first, statistics.median(times)]))


def time_jit():
    from kernels import matmul

    kernel = matmul.fn
    time_launches(lambda a, b, out: lambda: kernel[(2,)](a, b, out, 64, 64, 64, TILE=32))


def time_shipped():
    import devbin

    def prepare(a, b, out):
        kernel = devbin.Pack(directory / "fast_ops" / "ops.dbpack").kernel("matmul", TILE=32)
        return lambda: kernel(a, b, out, 64, 64, 64, grid=2)

    time_launches(prepare)


globals()[step]()
