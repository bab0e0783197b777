# Triton gives annotations a meaning of its own, so its kernels cannot have ordinary ones.
# mypy: ignore-errors
import triton
import triton.language as tl


@triton.autotune(
    [triton.Config({"BLOCK": 256}, num_warps=4), triton.Config({"BLOCK": 2048}, num_warps=4)],
    key=["n"],
)
@triton.jit(do_not_specialize=["n"])
def softmax(x, out, n, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64) * n
    largest, total = -float("inf"), 0.0
    for start in range(0, n, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        values = tl.load(x + row + columns, columns < n, -float("inf"))
        previous, largest = largest, tl.maximum(largest, tl.max(values))
        total = total * tl.exp(previous - largest) + tl.sum(tl.exp(values - largest))
    for start in range(0, n, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        values = tl.load(x + row + columns, columns < n)
        tl.store(out + row + columns, tl.exp(values - largest) / total, columns < n)


@triton.autotune(
    [triton.Config({"TILE": 32}, num_warps=4), triton.Config({"TILE": 64}, num_warps=4)],
    key=["m", "n", "k"],
)
@triton.jit(do_not_specialize=["m", "n", "k"])
def matmul(a, b, out, m, n, k, TILE: tl.constexpr):
    """Each block computes TILE rows of the result."""
    rows = (tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE))[:, None]
    for first in range(0, n, TILE):
        columns = first + tl.arange(0, TILE)[None, :]
        sums = tl.zeros((TILE, TILE), tl.float32)
        for start in range(0, k, TILE):
            inner = (start + tl.arange(0, TILE)).to(tl.int64)
            left = tl.load(a + rows * k + inner[None, :], (rows < m) & (inner[None, :] < k), 0.0)
            right = tl.load(b + inner[:, None] * n + columns, (inner[:, None] < k) & (columns < n), 0.0)
            sums = tl.dot(left, right, sums)
        tl.store(out + rows * n + columns, sums.to(tl.float16), (rows < m) & (columns < n))
