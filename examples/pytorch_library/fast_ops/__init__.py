import devbin
from torch import Tensor, library

ops = devbin.Pack(f"{__path__[0]}/ops.dbpack")


@library.custom_op("fast_ops::run", mutates_args=())
def run(name: str, inputs: list[Tensor], shape: list[int], sizes: list[int], grid: int, block: int = 0) -> Tensor:
    kernel, out = ops.kernel(*name.split("@")), inputs[0].new_empty(shape)
    kernel(*map(Tensor.contiguous, inputs), out, *sizes, grid=grid, block=block or None)
    return out


run.register_fake(lambda name, inputs, shape, *rest: inputs[0].new_empty(shape))


def softmax(x: Tensor) -> Tensor:
    return run(f"softmax@{256 if x.shape[1] <= 256 else 2048}-w4-s3", [x], x.shape, x.shape[1:], len(x))


def matmul(a: Tensor, b: Tensor) -> Tensor:
    (m, k), n, tile = a.shape, b.shape[1], 32 if len(a) < 1024 else 64
    return run(f"matmul@{tile}-w4-s3", [a, b.reshape(k, n)], [m, n], [m, n, k], (m + tile - 1) // tile)


def square(x: Tensor) -> Tensor:
    return run("square", [x], x.shape, [x.numel()], (x.numel() + 255) // 256, block=256)
