"""A launch of each kernel in kernels/, with the results that NumPy computes for it."""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import float16 as f16
from numpy import float32 as f32
from numpy import float64 as f64
from numpy import int8 as i8
from numpy import int32 as i32
from numpy import int64 as i64
from numpy import uint8 as u8
from numpy import uint16 as u16
from numpy import uint32 as u32
from numpy import uint64 as u64


class Out:
    """A buffer that the kernel writes. With no tolerance, it must equal `expected` exactly.

    It starts as `initial`, or else as a pattern that shows which elements were not written.
    """

    def __init__(self, dtype, expected, initial=None, rtol=0.0, atol=0.0):
        self.expected = np.asarray(expected).astype(dtype).ravel()
        self.initial = np.full(self.expected.nbytes, 0x5A, u8).view(dtype)
        if initial is not None:
            self.initial[:] = np.ravel(initial)
        self.rtol, self.atol = rtol, atol

    def check(self, actual, expected, label):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), label
        if self.rtol or self.atol:
            np.testing.assert_allclose(
                f64(actual), f64(expected), self.rtol, self.atol, equal_nan=False, err_msg=label
            )
        else:
            np.testing.assert_array_equal(actual, expected, err_msg=label)


class Random:
    """NumPy guarantees the stream of RandomState, but not that of Generator."""

    def __init__(self, name):
        self.state = np.random.RandomState(zlib.crc32(name.encode()))

    def reals(self, shape, low=-1.0, high=1.0, dtype=f32):
        return self.state.uniform(low, high, shape).astype(dtype)

    def integers(self, shape, low, high, dtype=i32):
        return self.state.randint(low, high, shape, dtype=i64).astype(dtype)


@dataclass(frozen=True)
class Case:
    file: str
    kernel: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    shared_bytes: int
    make: Callable

    @property
    def name(self):
        return f"{self.file}.{self.kernel.replace(' ', '')}"

    def arguments(self):
        """An array for each input, an Out for each output, and NumPy scalars."""
        return self.make(Random(self.name))


CASES = []


def case(file, kernel, grid, block, shared_bytes=0, **settings):
    def add(function):
        shapes = (size if isinstance(size, tuple) else (size,) for size in (grid, block))
        CASES.append(Case(file, kernel, *shapes, shared_bytes, lambda r: function(r, **settings)))
        return function

    return add


def by_value(pair):
    """The bytes of a struct of two 32-bit members, as one scalar."""
    return pair.view(u64)[0]


def columns(*arrays):
    return np.stack(arrays, axis=-1)


def to_bfloat16(values):
    """The bits of the nearest value. As an output, `atol=1` allows one unit in the last place."""
    fraction, exponent = np.frexp(f64(values))
    return (f32(np.ldexp(np.rint(fraction * 256), exponent - 8)).view(u32) >> 16).astype(u16)


def from_bfloat16(bits):
    return f64((bits.astype(u32) << 16).view(f32))


def roundings(values, dtype):
    """To nearest, toward zero, up and down, along a new last axis."""
    values = f64(values)
    with np.errstate(over="ignore"):
        nearest = values.astype(dtype)
        up = np.where(nearest < values, np.nextafter(nearest, dtype(np.inf)), nearest)
        down = np.where(nearest > values, np.nextafter(nearest, dtype(-np.inf)), nearest)
    return columns(nearest, np.where(values < 0, up, down), up, down)


def lane_mask(flags):
    return sum(1 << lane for lane, flag in enumerate(flags) if flag)


def shifted(groups, distance):
    """Each lane reads the one at this distance in its row, or itself if there is none."""
    lanes = np.arange(groups.shape[1])
    sources = lanes + distance
    return groups[:, np.where((sources >= 0) & (sources < lanes.size), sources, lanes)].ravel()


def pairs(values):
    return columns(values.real, values.imag)


def complex_of(array):
    return f64(array[..., 0]) + 1j * f64(array[..., 1])


erf = np.vectorize(math.erf)


@case("stencils", "stencil_1d", grid=3, block=64)
def stencil_1d(r):
    x = r.reals(150)
    taps = [0.05, -0.1, 0.25, 0.6, 0.3, -0.15, 0.02]
    return [x, Out(f32, np.correlate(f64(x), taps, "same"), atol=1e-6), i32(150)]


@case("stencils", "jacobi_2d", grid=(3, 2), block=(8, 7))
def jacobi_2d(r):
    u = r.reals((13, 21))
    after = f64(u)
    after[1:-1, 1:-1] = (after[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4
    return [u, Out(f32, after, atol=1e-6), by_value(i32([21, 13]))]


@case("stencils", "laplacian_3d", grid=(2, 2, 2), block=(5, 4, 3))
def laplacian_3d(r):
    u = r.reals((5, 7, 9))
    around = sum(np.roll(f64(u), step, axis) for step in (-1, 1) for axis in range(3))
    out = Out(f32, -3 * f64(u) + 0.5 * around, atol=3e-6)
    return [u, out, by_value(f32([-3, 0.5])), i32(9), i32(7), i32(5)]


@case("stencils", "heat_steps", grid=2, block=96, shared_bytes=2 * 50 * 8)
def heat_steps(r):
    rods = r.reals((2, 50), dtype=f64)
    after = rods.copy()
    for _ in range(9):
        after[:, 1:-1] += 0.2 * np.diff(after, 2)
    return [Out(f64, after, rods, atol=1e-13), i32(50), f64(0.2), i32(9)]


@case("stencils", "image::sobel<12, 10>", grid=(3, 2), block=(12, 10))
def sobel(r):
    image = r.integers((17, 30), 0, 200, u8)
    p = np.pad(i32(image), 1, "edge")
    dx, dy = p[:, 2:] - p[:, :-2], p[2:] - p[:-2]
    gx, gy = dx[:-2] + 2 * dx[1:-1] + dx[2:], dy[:, :-2] + 2 * dy[:, 1:-1] + dy[:, 2:]
    return [image, Out(u8, np.minimum((abs(gx) + abs(gy)) // 2, 255)), i32(30), i32(17)]


@case("stencils", "image::to_gray", grid=2, block=50)
def to_gray(r):
    pixels = r.integers((230, 4), 0, 256, u8)
    gray = i32(pixels[:, :3]) @ [77, 150, 29] // 256
    return [Out(u8, columns(gray, gray, gray, pixels[:, 3]), pixels), u64(230)]


@case("stencils", "flood_fill", grid=2, block=(12, 12))
def flood_fill(r):
    is_open = r.reals((2, 12, 12), 0, 1) < 0.7
    seeds = np.zeros_like(is_open)
    seeds[0, 5, 5] = seeds[1, 0, 4] = seeds[1, 11, 11] = True
    wet, rounds = seeds.copy(), [1, 1]
    for maze in range(2):
        while True:
            p = np.pad(wet[maze], 1)
            near = p[:-2, 1:-1] | p[2:, 1:-1] | p[1:-1, :-2] | p[1:-1, 2:]
            grown = wet[maze] | (near & is_open[maze])
            if (grown == wet[maze]).all():
                break
            wet[maze] = grown
            rounds[maze] += 1
    return [u8(is_open), Out(u8, wet, seeds), Out(i32, rounds)]


@case("reductions", "block_sum<int>", grid=3, block=128, shared_bytes=512, dtype=i32, atol=0)
@case("reductions", "block_sum<float>", grid=3, block=128, shared_bytes=512, dtype=f32, atol=1e-3)
@case("reductions", "block_sum<double>", 3, 128, shared_bytes=1024, dtype=f64, atol=1e-11)
def block_sum(r, dtype, atol):
    x = r.reals(300, -100, 100, dtype)
    return [x, Out(dtype, np.add.reduceat(f64(x), [0, 128, 256]), atol=atol), u32(300)]


@case("reductions", "sum_unrolled<256>", grid=2, block=256)
def sum_unrolled(r):
    x = r.integers(1300, -1000, 1000)
    owner = np.arange(1300) // 256 % 2
    return [x, Out(i32, [x[owner == block].sum() for block in range(2)]), i32(1300)]


@case("reductions", "dot_product", grid=3, block=96)
def dot_product(r):
    # Sums of these quarters are exact, so the order of the atomics does not matter.
    a, b = r.integers((2, 500 * 4), -16, 17, f32) / 4
    return [a, b, Out(f32, f64(a) @ f64(b), initial=0), i32(500)]


@case("reductions", "sum_single_pass", grid=5, block=64)
def sum_single_pass(r):
    x = r.integers(700, -(2**50), 2**50, i64)
    owner = np.arange(700) // 64 % 5
    partial = [x[owner == block].sum() for block in range(5)]
    return [x, Out(i64, partial), Out(i64, x.sum()), i32(700)]


@case("reductions", "argmax_rows", grid=3, block=96)
def argmax_rows(r):
    x = r.integers((7, 75), -40, -10, f32)
    return [x, Out(f32, x.max(1)), Out(i32, x.argmax(1)), i32(7), i32(75)]


@case("reductions", "spmv_csr<double, 8>", grid=3, block=64)
def spmv_csr(r):
    matrix = r.reals((21, 40), dtype=f64) * (r.reals((21, 40), 0, 1) < r.reals((21, 1), 0, 0.7))
    x = r.reals(40, dtype=f64)
    starts = np.cumsum([0, *np.count_nonzero(matrix, axis=1)])
    rows, cols = matrix.nonzero()
    y = Out(f64, matrix @ x, atol=1e-13)
    return [i32(starts), i32(cols), matrix[rows, cols], x, y, i32(21)]


@case("reductions", "warp_minima", grid=2, block=75)
def warp_minima(r):
    x = r.integers((2, 75), 0, 2**32, u32)
    return [x, Out(u32, np.minimum.reduceat(x, [0, 32, 64], axis=1))]


@case("reductions", "describe_rows", grid=4, block=70)
def describe_rows(r):
    x = r.integers((4, 70), 1, 50)
    x[1, 69] = 0
    x[2, 33] = -3
    x[3] -= 25
    facts = columns((x > 0).sum(1), x.all(1), (x < 0).any(1), (x % 2).sum(1))
    return [x, Out(i32, facts), i32(70)]


@case("scans", "scan::hillis_steele<int, scan::Add>", grid=2, block=100, shared_bytes=800)
def running_sum(r):
    x = r.integers((2, 100), -100, 100)
    return [x, Out(i32, x.cumsum(1))]


@case("scans", "scan::hillis_steele<float, scan::Max>", grid=2, block=45, shared_bytes=360)
def running_maximum(r):
    x = r.reals((2, 45)) + f32(np.arange(45) / 16)
    return [x, Out(f32, np.maximum.accumulate(x, 1))]


@case("scans", "scan::blelloch", grid=2, block=64, shared_bytes=(128 + 4) * 4)
def blelloch(r):
    x = r.integers((2, 128), 0, 1000, u32)
    return [Out(u32, x.cumsum(1) - x, x), Out(u32, x.sum(1))]


@case("scans", "scan::with_shuffles", grid=1, block=1024)
def with_shuffles(r):
    x = r.integers(1024, -100, 100)
    return [x, Out(i32, x.cumsum())]


@case("scans", "scan::suffixes_of_16", grid=2, block=96)
def suffixes_of_16(r):
    x = r.integers((12, 16), -100, 100)
    return [x, Out(i32, x[:, ::-1].cumsum(1)[:, ::-1] - x)]


@case("scans", "compact_positive", grid=1, block=96)
def compact_positive(r):
    x = r.reals(333)
    return [x, Out(f32, x[x > 0]), Out(i32, (x > 0).sum()), i32(333)]


@case("scans", "append_multiples", grid=3, block=128)
def append_multiples(r):
    x = r.integers(300, 0, 10000)
    kept = [part[part % 3 == 0] for part in np.split(x, range(32, 300, 32))]
    lists = [np.pad(part, (0, 32 - part.size)) for part in kept]
    counts = [part.size for part in kept]
    return [x, Out(i32, lists, initial=0), Out(i32, counts, initial=0), i32(3), i32(300)]


@case("scans", "sort::bitonic<float, uint16_t>", grid=2, block=128, shared_bytes=128 * 6)
def bitonic(r):
    keys = f32(r.state.permutation(256).reshape(2, 128) / 8 - 10)
    indices = np.tile(np.arange(128), 2)
    return [Out(f32, np.sort(keys), keys), Out(u16, np.argsort(keys), indices)]


@case("scans", "sort::within_warps", grid=2, block=64)
def within_warps(r):
    x = r.integers((4, 64), 0, 2**32, u32).view(u64)
    return [Out(u64, np.sort(x), x)]


@case("scans", "sort::radix_bytes", grid=2, block=(32, 3))
def radix_bytes(r):
    x = r.integers((6, 32), 0, 256, u8)
    return [Out(u8, np.sort(x), x)]


@case("histograms", "histogram_bytes", grid=3, block=100)
def histogram_bytes(r):
    x = u8(r.reals(2000, 0, 1, f64) ** 3 * 256)
    return [x, Out(u32, np.bincount(x, minlength=256), initial=0), i32(2000)]


@case("histograms", "histogram_weighted<float>", grid=4, block=80, shared_bytes=80, dtype=f32)
@case("histograms", "histogram_weighted<double>", grid=4, block=80, shared_bytes=160, dtype=f64)
def histogram_weighted(r, dtype):
    # No value is near the edge of a bin, and all sums are exact.
    x = (r.integers(300, -24, 32, f32) + f32(0.5)) / 8
    weights = r.integers(300, -64, 64, dtype) / 16
    bins, _ = np.histogram(x, 20, (-2, 3), weights=weights)
    return [x, weights, Out(dtype, bins, initial=0), i32(20), f32(-2), f32(3), i32(300)]


@case("histograms", "histogram_matched", grid=2, block=96)
def histogram_matched(r):
    keys = r.integers(150, 0, 12)
    peers = [lane_mask(keys[i // 32 * 32 :][:32] == key) for i, key in enumerate(keys)]
    return [keys, Out(i32, np.bincount(keys, minlength=12), initial=0), Out(u32, peers), i32(150)]


@case("histograms", "integer_atomics", grid=3, block=72)
def integer_atomics(r):
    n = 200
    x = r.integers(n, -(10**6), 10**6)
    unsigned, xor = x.view(u32), np.bitwise_xor.reduce
    big = u64(unsigned) << u64(20)
    signed = [x.sum(), -x.sum(), x.min(), x.max(), xor(x), 7, 100 + 7 * (n - 1)]
    were_set, were_cleared = (sum({1 << int(v) for v in x & bits}) for bits in (14, 21))
    ones = 2**32 - 1
    words = [unsigned.min(), unsigned.max(), were_set, ones - were_cleared, n % 17, -n % 23]
    return [
        x,
        Out(i32, signed, initial=[0, 0, 0, 0, 0, 100, 0]),
        Out(u32, words, initial=[ones, 0, 0, ones, 0, 0]),
        Out(u64, [big.sum(), big.max(), xor(big)], initial=0),
        Out(i64, int(x.min()) * 1000003, initial=0),
        i32(n),
    ]


@case("histograms", "scatter_max_and_product", grid=3, block=64)
def scatter_max_and_product(r):
    groups, x = r.integers(170, 0, 9), r.reals(170)
    maxima, products = np.full(10, -np.inf), np.full(10, 3.0)
    np.maximum.at(maxima, groups, x)
    np.multiply.at(products, groups, np.where(x < 0, -0.5, 2))
    seen = Out(f32, np.isin(range(10), groups), initial=0)
    return [groups, x, Out(f32, maxima, -np.inf), Out(f64, products, 3), seen, i32(170)]


@case("histograms", "count_duplicates", grid=2, block=110)
def count_duplicates(r):
    keys = r.integers((2, 110), 0, 90, u32) * u32(7919)
    counts = (keys[:, :, None] == keys[:, None, :]).sum(2)
    return [keys, Out(i32, counts), Out(i32, [len(set(row)) for row in keys], initial=0)]


@case("matrices", "transpose<float>", grid=(2, 2), block=(32, 8), dtype=f32)
@case("matrices", "transpose<half>", grid=(2, 2), block=(32, 8), dtype=f16)
def transpose(r, dtype):
    x = r.reals((35, 41), dtype=dtype)
    return [Out(dtype, x.T), x, i32(35), i32(41)]


@case("matrices", "transpose_4x4", grid=2, block=(4, 4, 6))
def transpose_4x4(r):
    x = r.integers((12, 4, 4), 0, 1000)
    return [Out(i32, x.transpose(0, 2, 1), x)]


@case("matrices", "scale<float, 4>", grid=2, block=40)
def scale(r):
    x = r.reals(203)
    return [Out(f32, x * f32(1.7), x), f32(1.7), i32(203)]


@case("matrices", "blas::sgemm", grid=(3, 2), block=(16, 16))
def sgemm(r):
    a, b, c = r.reals((20, 37)), r.reals((37, 35)), r.reals((20, 35))
    out = Out(f32, 1.5 * f64(a) @ b - 0.5 * c, c, atol=2e-5)
    return [i32(20), i32(35), i32(37), f32(1.5), a, b, f32(-0.5), out]


@case("matrices", "blas::sgemm_registers<16, 32, 8>", grid=(2, 2), block=32)
def sgemm_registers(r):
    a, b = r.reals((32, 24)), r.reals((24, 64))
    return [a, b, Out(f32, f64(a) @ b, atol=1e-5), i32(64), i32(24)]


@case("matrices", "blas::hgemv", grid=3, block=(32, 4))
def hgemv(r):
    a, x = r.reals((10, 150), dtype=f16), r.reals(150, dtype=f16)
    return [a, x, Out(f16, f64(a) @ f64(x), rtol=1e-3, atol=1e-5), i32(10), i32(150)]


@case("matrices", "blas::cholesky", grid=(1, 1, 2), block=(9, 9), shared_bytes=81 * 8)
def cholesky(r):
    root = r.integers((2, 9, 9), -4, 5, f64)
    a = root @ root.transpose(0, 2, 1) + 9 * np.eye(9)
    return [Out(f64, np.linalg.cholesky(a) + np.triu(a, 1), a, atol=1e-12)]


def softmax_of(x):
    powers = np.exp(f64(x))
    return powers / powers.sum(1, keepdims=True)


@case("layers", "softmax", grid=3, block=96, shared_bytes=200 * 4)
def softmax(r):
    x = r.reals((3, 200), -4, 4) + f32([[0], [100], [-100]])
    return [x, Out(f32, softmax_of(x), rtol=1e-5), i32(200)]


@case("layers", "causal_softmax<half, false>", grid=10, block=128)
def causal_softmax(r):
    x = r.reals((37, 37), -4, 4, f16)
    y = softmax_of(np.where(np.tri(37), f64(x) / 2, -np.inf))
    return [x, Out(f16, y, rtol=1e-3), f32(0.5), i32(37)]


@case("layers", "causal_softmax<float, true>", grid=12, block=96)
def causal_log_softmax(r):
    x = r.reals((35, 35), -4, 4)
    with np.errstate(divide="ignore"):
        y = np.log(softmax_of(np.where(np.tri(35), f64(x) / 2, -np.inf)))
    return [x, Out(f32, y, atol=1e-5), f32(0.5), i32(35)]


@case("layers", "nn::layer_norm", grid=3, block=128)
def layer_norm(r):
    x, gamma, beta = r.reals((3, 170), -1, 3), r.reals(170), r.reals(170)
    mean, rstd = f64(x).mean(1), (f64(x).var(1) + 1e-3) ** -0.5
    y = Out(f32, (x - mean[:, None]) * rstd[:, None] * gamma + beta, atol=1e-5)
    return [x, gamma, beta, y, Out(f32, columns(mean, rstd), rtol=1e-5), i32(170), f32(1e-3)]


@case("layers", "nn::rms_norm", grid=3, block=64)
def rms_norm(r):
    x_bits, weight_bits = to_bfloat16(r.reals((3, 150), -3, 3)), to_bfloat16(r.reals(150))
    x = from_bfloat16(x_bits)
    y = x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-3) * from_bfloat16(weight_bits)
    return [x_bits, weight_bits, Out(u16, to_bfloat16(y), atol=1), i32(150), f32(1e-3)]


@case("layers", "nn::activations", grid=(2, 4), block=48)
def activations(r):
    given = r.reals(90, -5, 5)
    x = f64(given)
    y = [
        x / 2 * (1 + erf(x / np.sqrt(2))),
        x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))),
        x / (1 + np.exp(-x)),
        np.logaddexp(0, x),
    ]
    return [given, Out(f32, y, rtol=1e-5, atol=2e-6), i32(90)]


@case("layers", "nn::rope", grid=6, block=24)
def rope(r):
    x = r.reals((6, 24, 2), dtype=f16)
    angles = np.outer(np.arange(6), 10000.0 ** (-np.arange(24) / 24))
    y = pairs(complex_of(x) * np.exp(1j * angles))
    return [Out(f16, y, x, rtol=1e-3, atol=1e-5), f32(10000)]


@case("layers", "half2_axpy_relu", grid=2, block=64)
def half2_axpy_relu(r):
    alpha, (x, y) = f16(1.3), r.reals((2, 200), dtype=f16)
    return [alpha, x, Out(f16, np.maximum(f64(alpha) * f64(x) + y, 0), y), i32(100)]


@case("layers", "half_arithmetic", grid=1, block=60)
def half_arithmetic(r):
    a, b = r.reals((2, 60), -5, 5, f16)
    x, y = f64(a), f64(b)
    chosen = np.where(x < y, x, np.trunc(y)), np.where(x > y, -x, x)
    exact = columns(x + y, x * y, abs(x) + y, *chosen, 2 * x)
    close = columns(x / y, np.sqrt(abs(x)), np.exp(y))
    return [a, b, Out(f16, exact), Out(f16, close, rtol=1e-3)]


@case("layers", "half2_row_sums", grid=4, block=32)
def half2_row_sums(r):
    # Every partial sum is a multiple of 1/4 below 512, which a half holds exactly.
    x = r.integers((4, 32, 2), -5, 8, f16) / 4
    return [x, Out(f16, f64(x).sum(1)), Out(f16, f64(x).sum(), initial=0)]


@case("layers", "bfloat162_residual", grid=2, block=40)
def bfloat162_residual(r):
    x_bits, residual_bits = to_bfloat16(r.reals((2, 80, 2), -8, 8))
    x, residual = from_bfloat16(x_bits), from_bfloat16(residual_bits)
    gains = from_bfloat16(to_bfloat16([0.3, -0.3]))
    sums, blends = (Out(u16, to_bfloat16(x * factor + residual)) for factor in (1, gains))
    products = Out(f32, from_bfloat16(to_bfloat16(x * residual)))
    return [x_bits, residual_bits, sums, blends, products, f32(0.3)]


def block_bytes(scales, values):
    """Each block is a half, and then one byte for each value."""
    return np.concatenate([f16(scales)[..., None].view(u8), values.view(u8)], axis=-1)


def blocks_of_4_bits(r, shape):
    """The blocks, and the values that they hold."""
    scales, q = r.reals(shape, 0.01, 0.2, f16), r.integers((*shape, 32), 0, 16, u8)
    values = f64(scales)[..., None] * (i32(q) - 8)
    return block_bytes(scales, q[..., :16] | q[..., 16:] << 4), values


@case("quantized", "quantize_8", grid=3, block=96)
def quantize_8(r):
    x = r.reals((9, 32), -3, 3)
    x[4] = 0
    scales = abs(x).max(1) / f32(127)
    steps = f64(x / np.where(scales == 0, f32(1), scales)[:, None])
    return [x, Out(u8, block_bytes(scales, i8(np.trunc(steps + np.copysign(0.5, steps)))))]


@case("quantized", "dequantize_4<half>", grid=2, block=64, dtype=f16, convert=f16)
@case("quantized", "dequantize_4<__nv_bfloat16>", grid=2, block=64, dtype=u16, convert=to_bfloat16)
def dequantize_4(r, dtype, convert):
    blocks, values = blocks_of_4_bits(r, (7,))
    return [blocks, Out(dtype, convert(values)), i32(7)]


@case("quantized", "matvec_4_8<4>", grid=3, block=(32, 4))
def matvec_4_8(r):
    blocks, weights = blocks_of_4_bits(r, (10, 11))
    scales, q = r.reals(11, 0.001, 0.02, f16), r.integers((11, 32), -127, 128, i8)
    y = weights.reshape(10, -1) @ (f64(scales)[:, None] * q).ravel()
    return [blocks, block_bytes(scales, q), Out(f32, y, atol=2e-5), i32(10), i32(11)]


@case("quantized", "gemm_int8", grid=(2, 3), block=(10, 6))
def gemm_int8(r):
    a, b = r.integers((15, 36), -128, 128, i8), r.integers((19, 36), -128, 128, i8)
    c = np.clip(np.rint(i32(a) @ i32(b).T / 512), -128, 127)
    return [a, b, Out(i8, c), f32(1 / 512), i32(15), i32(19), i32(9)]


@case("quantized", "decode_codebook", grid=2, block=64)
def decode_codebook(r):
    codebook = i8([-120, -90, -66, -47, -32, -20, -10, -3, 0, 4, 12, 23, 38, 58, 85, 125])
    indices = r.integers((100, 4), 0, 16)
    return [u16(indices @ [1, 16, 256, 4096]), Out(i8, codebook[indices]), i32(100)]


@case("quantized", "bit_intrinsics", grid=1, block=40)
def bit_intrinsics(r):
    a, b = r.integers((2, 40), 0, 2**32, u32)
    a[:6] = [0, 0, 1, 2**31, 2**32 - 1, 0x00F0_0000]
    b[:6] = [0, 0x0100, 0, 2**31, 2**32 - 1, 0]

    def counts(v, width):
        return [v.bit_count(), width - v.bit_length(), (v & -v).bit_length()]

    def reverse(v, width):
        return int(f"{v:0{width}b}"[::-1], 2)

    words, wide = [], []
    for i, (x, y) in enumerate(zip(a.tolist(), b.tolist(), strict=True)):
        both, signed_x, signed_y = y << 32 | x, x - (x >> 31 << 32), y - (y >> 31 << 32)
        octets = both.to_bytes(8, "little")
        words += [*counts(x, 32), reverse(x, 32), *counts(both, 64)]
        words += [
            int.from_bytes(bytes(octets[k] for k in (2, 4, 7, 1)), "little"),
            both << i % 32 >> 32,
            both >> i % 32,
            x * y >> 32,
            signed_x * signed_y >> 32,
            abs(x - y) + 5,
            sum(octets[k] * octets[k + 4] for k in range(4)) + 1,
            sum((octets[k] + octets[k + 4]) % 256 << 8 * k for k in range(4)),
            (signed_x >> 8) * (signed_y >> 24),
        ]
        wide += [reverse(both, 64), both * 0x9E3779B97F4A7C15 >> 64]
    return [a, b, Out(u32, [word % 2**32 for word in words]), Out(u64, np.array(wide, u64))]


@case("quantized", "rounding_modes", grid=1, block=48)
def rounding_modes(r):
    x, k, d = r.reals(48, -300, 300), r.integers(48, -(2**31), 2**31), r.reals(48, -9, 9, f64)
    x[:12] = [0, 0.5, -0.5, 1.5, 2.5, -2.5, 7, 2049, 2051, 70000, -70000, 1e-7]
    k[:6] = [0, 5, 2**24 + 1, -(2**24) - 3, 2**31 - 1, -(2**31)]
    d[:5] = [0, 1.5, 1 + 2.0**-24, 1e39, -1e39]
    return [
        x,
        k,
        d,
        Out(i32, columns(np.rint(x), np.trunc(x), np.ceil(x), np.floor(x))),
        Out(f32, roundings(k, f32)),
        Out(f32, roundings(d, f32)),
        Out(f16, roundings(x, f16)),
        Out(u32, np.maximum(np.trunc(x), 0)),
    ]


@case("warps", "warp_votes", grid=2, block=84)
def warp_votes(r):
    x = r.integers((2, 84), -40, 45) * 2 + 1
    x[0, 40] = x[1, 83] = 0
    x[0, 3] = x[1, 63] = 95
    warps = [row[start : start + 32] for row in x for start in (0, 32, 64)]
    return [x, Out(u32, [[lane_mask(v > 0), (v == 0).any(), (v < 90).all()] for v in warps])]


@case("warps", "half_warps", grid=2, block=96)
def half_warps(r):
    x = r.integers((6, 2, 16), -100, 100)
    sums, flipped = x[:, 0].sum(1, keepdims=True), x[:, 1, ::-1]
    return [x, Out(i32, np.hstack([sums - 2 * flipped, flipped - 2 * sums]))]


@case("warps", "alternate_lanes", grid=2, block=96)
def alternate_lanes(r):
    x = r.reals((6, 16, 2))
    return [x, Out(f32, columns(np.roll(x[..., 0], 1, 1), np.roll(x[..., 1], -1, 1)))]


@case("warps", "shuffle_edges", grid=1, block=96)
def shuffle_edges(r):
    x = r.integers(96, 0, 10000)
    warps, rotated = x.reshape(-1, 32), np.roll(x.reshape(-1, 4), -1, 1).ravel()
    out = columns(shifted(x.reshape(-1, 8), -3), shifted(warps, 5), rotated, shifted(warps, -1))
    return [x, Out(i32, out)]


@case("warps", "collatz", grid=2, block=64)
def collatz(r):
    def length(v):
        return 0 if v == 1 else 1 + length(3 * v + 1 if v % 2 else v // 2)

    starts = r.integers(128, 1, 60, u32)
    starts[5] = 1
    steps = np.reshape([length(v) for v in starts.tolist()], (4, 32))
    company = np.minimum(steps[:, :, None], steps[:, None, :]).sum(2)
    return [starts, Out(i32, columns(steps, company))]


@case("warps", "groups::block_and_tile_sums", grid=2, block=(8, 16), shared_bytes=512)
def block_and_tile_sums(r):
    x = r.integers((2, 8, 16), -100, 100)
    return [x, Out(i32, x.sum((1, 2))), Out(i32, x.sum(2))]


@case("warps", "groups::tile_statistics<8>", grid=2, block=96, size=8)
@case("warps", "groups::tile_statistics<32>", grid=2, block=96, size=32)
def tile_statistics(r, size):
    x = r.reals((192 // size, size))
    return [x, Out(f32, columns(f64(x).mean(1), x.min(1), x.max(1)), atol=1e-6)]


@case("warps", "groups::tile_collectives", grid=1, block=96)
def tile_collectives(r):
    x = r.integers(96, 0, 100)
    tiles = x.reshape(-1, 8)
    votes = [[lane_mask(tile % 2) for tile in tiles], (tiles > 90).any(1), (tiles > 10).all(1)]
    out = columns(
        tiles.cumsum(1).ravel(),
        tiles[:, 2].repeat(8),
        shifted(tiles, 3),
        x[np.arange(96) ^ 17],
        *np.repeat(votes, 8, axis=1),
        np.bitwise_xor.reduce(x.reshape(-1, 32), 1).repeat(32),
    )
    return [x, Out(i32, out)]


@case("warps", "groups::ragged_row_maxima", grid=2, block=64)
def ragged_row_maxima(r):
    starts = np.cumsum([0, 0, *r.integers(26, 0, 20)])
    x = r.integers(starts[-1], 0, 1000)
    maxima = [row.max(initial=-1) for row in np.split(x, starts[1:-1])]
    return [i32(starts), x, Out(i32, maxima), i32(27)]


@case("numerics", "nbody", grid=3, block=40, shared_bytes=40 * 16)
def nbody(r):
    bodies = np.hstack([r.reals((100, 3), -2, 2), r.reals((100, 1), 0.1, 1)])
    offsets = f64(bodies[None, :, :3]) - bodies[:, None, :3]
    pull = bodies[:, 3] * ((offsets**2).sum(2) + 0.0625) ** -1.5
    return [bodies, Out(f32, (pull[..., None] * offsets).sum(1), atol=1e-4), i32(100)]


@case("numerics", "advance_particles", grid=2, block=33)
def advance_particles(r):
    p, v = r.reals((2, 60, 2), -5, 5, f64)
    damping = np.exp(-0.125 * np.linalg.norm(v, axis=1, keepdims=True) * 0.1)
    after = v * damping + f64([0.5, -9.81]) * 0.1
    outputs = Out(f64, p + after * 0.1, p, atol=1e-13), Out(f64, after, v, atol=1e-13)
    return [*outputs, f64(0.1), i32(60)]


@case("numerics", "fft::radix_2<7>", grid=2, block=64)
def radix_2(r):
    x = r.reals((2, 128, 2))
    return [Out(f32, pairs(np.fft.fft(complex_of(x))), x, atol=2e-5)]


@case("numerics", "fft::in_warps", grid=2, block=64)
def in_warps(r):
    x = r.reals((4, 32, 2))
    return [x, Out(f32, pairs(np.fft.fft(complex_of(x))), atol=5e-5)]


@case("numerics", "fft::divide_spectra", grid=2, block=32)
def divide_spectra(r):
    x, y = r.reals((2, 50, 2), -3, 3, f64)
    a, b = complex_of(x), complex_of(y)
    c = a * b.conj() + (1 - 2j)
    magnitudes = Out(f64, abs(c) + c.real * c.imag, atol=1e-12)
    return [x, y, Out(f64, pairs(a / b), atol=1e-12), magnitudes, i32(50)]


@case("numerics", "black_scholes", grid=2, block=32)
def black_scholes(r):
    given = r.reals(150, 5, 30), r.reals(150, 5, 30), r.reals(150, 0.25, 5)
    spot, strike, years = map(f64, given)
    spread = 0.25 * np.sqrt(years)
    d1 = (np.log(spot / strike) + (0.03125 + 0.25**2 / 2) * years) / spread
    n1, n2 = ((1 + erf(d / np.sqrt(2))) / 2 for d in (d1, d1 - spread))
    call = spot * n1 - strike * np.exp(-0.03125 * years) * n2
    return [*given, Out(f32, call, atol=5e-5), f32(0.03125), f32(0.25), i32(150)]


@case("numerics", "fast_math", grid=1, block=50)
def fast_math(r):
    given = r.reals(50, 0.1, 3)
    x = f64(given)
    out = [np.sin(x), np.cos(x), np.exp(x), 10**x, np.log(x), np.log2(x), x**1.5, 3 / x]
    out += [np.clip(x - 1, 0, 1), x**-0.5]
    return [given, Out(f32, columns(*out), rtol=5e-6, atol=2e-6)]


@case("numerics", "exact_math", grid=1, block=50)
def exact_math(r):
    x, y = r.reals(50, -20, 20), r.reals(50, -5, 5)
    x[:3] = [0.5, 1.5, -2.5]
    product = f64(x) * y
    out = columns(
        x * y + x,
        product - x * y,
        x / y,
        1 / y,
        np.sqrt(abs(x)),
        roundings(f64(x) + y, f32)[:, 3],
        roundings(product, f32)[:, 2],
        np.rint(x) + np.trunc(y),
        np.copysign(np.ceil(x), y),
        np.fmod(x, y),
        x * 32,
        (x.view(u32) >> 16 << 16).view(f32),
    )
    return [x, y, Out(f32, out)]


FILES = sorted({each.file for each in CASES})
