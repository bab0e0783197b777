"""What a kernel accepts, and what is rejected before anything launches."""

import array
import ctypes
import struct

import numpy as np
import pytest

import devbin
import harness

ONCE = {"grid": 1, "block": 1}


@pytest.fixture(scope="module")
def kernel(host_pack):
    return devbin.Device("host").load(devbin.Pack(host_pack)).kernel


def pack_of(path, source):
    path.write_text(source)
    harness.devbin("build", path, "--targets", "host", "-o", "k", cwd=path.parent)
    harness.devbin("pack", "k", "-o", "k.dbpack", cwd=path.parent)
    return devbin.Pack(path.with_name("k.dbpack"))


def floats(*values):
    return np.array(values, np.float32)


def read_only(values):
    values.flags.writeable = False
    return values


def exposing(values, *names):
    """An object with only these of the array's attributes."""
    members = {name: property(lambda _, name=name: getattr(values, name)) for name in names}
    return type("Foreign", (), members)()


class OldDlpack:
    def __init__(self, values):
        self.__dlpack__ = lambda stream=None: values.__dlpack__()


class Affine(ctypes.Structure):
    _fields_ = [("scale", ctypes.c_float), ("offset", ctypes.c_int)]


WRAPPERS = {
    "numpy": lambda values: values,
    "buffer": memoryview,
    "dlpack": lambda values: exposing(values, "__dlpack__"),
    "interface": lambda values: exposing(values, "__array_interface__"),
}
each_protocol = pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)


@each_protocol
def test_each_protocol_gives_the_memory_its_type_and_its_writability(kernel, wrap):
    saxpy, x, y = kernel("saxpy"), read_only(floats(1, 2)), floats(0, 10, 20)
    saxpy(2.0, wrap(x), wrap(y[1:]), 2, grid=1, block=4)
    assert list(y) == [0, 12, 24]
    with pytest.raises(ValueError, match=r"argument 3 \(float\* y\) is read-only"):
        saxpy(2.0, wrap(y), wrap(x), 2, **ONCE)
    with pytest.raises(TypeError, match="array of float64; convert it to float32"):
        saxpy(2.0, wrap(np.ones(2)), y, 2, **ONCE)


def test_other_kinds_of_array(kernel):
    y = (ctypes.c_float * 1)(1)
    kernel("saxpy")(1, array.array("f", [2]), y, 1, **ONCE)
    kernel("saxpy")(1, OldDlpack(floats(4)), y, 1, **ONCE)
    assert y[0] == 7


def test_pointers_take_none_addresses_bytes_and_strided_views(kernel):
    out, matrix, text = np.ones(1, np.uint64), np.zeros((4, 4)), b"text"
    for value, address in [
        (None, 0),
        (ctypes.c_void_p(64), 64),
        (text, ctypes.cast(text, ctypes.c_void_p).value),
        (matrix[1:, ::2].T, matrix.ctypes.data + 32),
    ]:
        kernel("store_address")(out, value, **ONCE)
        assert out[0] == address


def test_integers_take_their_whole_range_and_no_more(kernel):
    out = np.zeros(5, np.int64)
    lowest, highest = [-128, 0, -(2**31), 0, 0], [127, 65535, 2**31 - 1, 2**64 - 1, 1]
    for limits, step in [(lowest, -1), (highest, 1)]:
        kernel("integers")(out, *limits, **ONCE)
        assert list(out) == [ctypes.c_int64(value).value for value in limits]
        for i in range(5):
            with pytest.raises(OverflowError, match=f"argument {i + 2} .* in the range of"):
                kernel("integers")(out, *limits[:i], limits[i] + step, *limits[i + 1 :], **ONCE)
    kernel("integers")(out, np.int64(-1), ctypes.c_int(2), True, np.uint8(4), np.True_, **ONCE)
    assert list(out) == [-1, 2, 1, 4, 1]


def test_half_floats_round_as_numpy_does(kernel):
    out = np.zeros(1, np.float16)
    ties = [1 + 2.0**-11, 1 + 3 * 2.0**-11, 2.0**-25, 3 * 2.0**-25, 2 - 2.0**-11]
    for value in [0.0, -0.0, 0.1, -65519.0, 6e-5, 1e-9, np.inf, np.float32(0.3), 3, *ties]:
        kernel("store_half")(out, value, **ONCE)
        assert out.tobytes() == np.float16(value).tobytes(), value
    with pytest.raises(OverflowError):
        kernel("store_half")(out, 65520.0, **ONCE)


RECORDS = np.array([(2, 3)], [("scale", "f4"), ("offset", "i4")])


@pytest.mark.parametrize("by", [struct.pack("fi", 2, 3), Affine(2, 3), RECORDS, RECORDS[0]])
def test_a_struct_takes_bytes_of_its_size(kernel, by):
    y = floats(5)
    kernel("transform")(y, by, **ONCE)
    assert y[0] == 13
    with pytest.raises(TypeError, match="has 4 bytes; pass a value of 8"):
        kernel("transform")(y, b"1234", **ONCE)


def test_without_types_a_scalar_must_have_a_size(host_pack, tmp_path):
    (image,) = (host_pack.parent / "ops").glob("*host--host*")
    bare = tmp_path / image.name
    bare.write_bytes(image.read_bytes())
    harness.devbin("pack", f"ops={bare}", "-o", tmp_path / "bare.dbpack")
    saxpy, y = devbin.Pack(tmp_path / "bare.dbpack").kernel("saxpy"), floats(1)
    with pytest.raises(TypeError, match=r"argument 1 \(4 bytes\) has type int; .*numpy.int32"):
        saxpy(2, y, y, np.uint32(1), **ONCE)
    saxpy(ctypes.c_float(2), y, y, np.uint32(1), **ONCE)
    assert y[0] == 3


ON_GPU = type("OnGpu", (), {"__cuda_array_interface__": {"data": (64, False), "typestr": "<f4"}})()
UNALIGNED = np.zeros(9, np.uint8)[1:].view(np.float32)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({0: "2"}, TypeError, r"argument 1 \(float a\) has type str; pass a number"),
        ({0: floats(2)}, TypeError, "has type ndarray; pass a number"),
        ({0: np.complex64(2)}, TypeError, "pass a number"),
        ({0: 1e39}, OverflowError, "range of float32"),
        ({1: 4096}, TypeError, "has type int; pass an array"),
        ({1: [1.0]}, TypeError, "has type list; pass an array"),
        ({1: np.ones(1, ">f4")}, TypeError, "byte order"),
        ({1: UNALIGNED}, ValueError, "not aligned"),
        ({1: ON_GPU}, ValueError, "is on cuda, but the kernel runs on host"),
        ({3: 1.0}, TypeError, "has type float; pass an integer"),
        ({4: 1}, TypeError, r"takes 4 arguments \(float a, float const\* x, .*\), not 5"),
        ({"grid": None}, TypeError, "no grid"),
        ({"grid": -1}, ValueError, "grid has the size -1"),
        ({"grid": 2**32 + 1}, ValueError, "grid has the size 4294967297"),
        ({"grid": 1.0}, TypeError, "use an integer"),
        ({"grid": (1, 1, 1, 1)}, ValueError, "4 dimensions"),
        ({"block": (0, 0, 0)}, ValueError, "block has the size 0"),
        ({"block": None}, ValueError, "block"),
        ({"block": 4096}, ValueError, "block"),
        ({"shared_bytes": 2**31}, ValueError, "shared memory is too much"),
        ({"cluster": 2}, ValueError, "not a multiple of the cluster"),
        ({"stream": "fast"}, TypeError, "stream is 'fast'"),
        ({"blocks": 1}, TypeError, "unknown keyword 'blocks'"),
    ],
)
def test_a_wrong_call_launches_nothing(kernel, change, error, message):
    y = floats(1)
    call = {0: 2.0, 1: floats(1), 2: y, 3: 1} | ONCE | change
    arguments = [value for key, value in call.items() if isinstance(key, int)]
    keywords = {key: value for key, value in call.items() if isinstance(key, str)}
    with pytest.raises(error, match=message):
        kernel("saxpy")(*arguments, **keywords)
    assert y[0] == 1


@pytest.mark.parametrize(
    ("grid", "launched"), [(0, 0), (np.int64(2), 2), ([3], 3), ((1, 1, 1), 1), (lambda _: (2,), 2)]
)
def test_forms_of_grid(kernel, grid, launched):
    y = np.zeros(4, np.float32)
    kernel("saxpy")(1.0, np.ones_like(y), y, 4, grid=grid, block=1)
    assert y.sum() == launched


@pytest.mark.parametrize(("vector", "alignment"), [("float4", 16), ("int3", 4), ("__half2", 4)])
def test_a_pointer_to_a_vector_takes_any_array_that_is_aligned(tmp_path, vector, alignment):
    source = f"#include <cuda_fp16.h>\n__global__ void copy({vector}* x) {{ x[0] = x[1]; }}"
    copy, values = pack_of(tmp_path / "k.cu", source).kernel("copy"), np.arange(64, dtype=np.uint8)
    with pytest.raises(ValueError, match=f"is not aligned to {alignment} bytes"):
        copy(values[alignment // 2 :], **ONCE)
    copy(values[alignment:], **ONCE)
    assert values[alignment] > alignment


def test_float16_is_also_a_half(tmp_path):
    """It is not in kernels.c, which nvcc must compile too."""
    source = "#include <devbin/kernel.h>\nDEVBIN_KERNEL void k(_Float16* y, _Float16 x) { *y = x; }"
    out = np.zeros(1, np.float16)
    pack_of(tmp_path / "k.c", source).kernel("k")(out, 0.1, **ONCE)
    assert out[0] == np.float16(0.1)
