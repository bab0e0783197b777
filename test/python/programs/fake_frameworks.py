"""fake_frameworks.py PACK: stand-in GPU arrays, on the stand-in CUDA driver."""

import ctypes
import struct
import sys
import unittest
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_void_p, py_object

import devbin

raises = unittest.TestCase().assertRaisesRegex
saxpy, driver = devbin.Pack(sys.argv[1]).kernel("saxpy"), ctypes.CDLL("libcuda.so.1")
new_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


def dl_tensor(device):
    """A float32 scalar on a CUDA device."""
    return struct.pack("PiiiBBHPPQ", 4096, 2, device, 0, 2, 32, 1, 0, 0, 0)


@CFUNCTYPE(c_int, py_object, c_void_p)
def borrow_tensor(tensor, out):
    ctypes.memmove(out, dl_tensor(tensor.device), len(dl_tensor(0)))
    return 0


@CFUNCTYPE(c_int, c_int, c_int, POINTER(c_void_p))
def current_stream(device_type, device, out):
    out[0] = 100 * device_type + device
    return 0


FUNCTIONS = [ctypes.cast(each, c_void_p).value for each in (borrow_tensor, current_stream)]
EXCHANGE_API = struct.pack("II6P", 1, 3, 0, 0, 0, 0, *FUNCTIONS)
EXCHANGE_NAME, TENSOR_NAME = b"dlpack_exchange_api", b"dltensor"


class Producer:
    """Has only `__dlpack__`, as JAX's arrays do."""

    def __init__(self, device):
        self.device, self.tensor, self.streams = device, dl_tensor(device), []

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        return new_capsule(self.tensor, TENSOR_NAME, None)


class Tensor(Producer):
    """Has the C exchange API too, as PyTorch's tensors do."""

    __dlpack_c_exchange_api__ = new_capsule(EXCHANGE_API, EXCHANGE_NAME, None)


class Interface:
    __cuda_array_interface__ = {"data": (4096, False), "typestr": "<f4", "stream": 300}


def stream_of_launch(x, y, **options):
    saxpy(1.0, x, y, 1, grid=1, block=1, **options)
    return driver.fake_cuda_last_stream()


assert stream_of_launch(Tensor(0), Tensor(0)) == 200
assert stream_of_launch(Tensor(1), Tensor(1)) == 201
assert stream_of_launch(Tensor(1), Tensor(1), stream=0) == 0
assert stream_of_launch(Interface(), Interface()) == 300
assert stream_of_launch(Producer(1), Producer(1)) == 0
producer = Producer(1)
assert stream_of_launch(producer, Tensor(1)) == 201 == producer.streams[-1]
with raises(ValueError, "argument 3 .* is on cuda:0, but the kernel runs on cuda:1"):
    stream_of_launch(Tensor(1), Tensor(0))
with raises(ValueError, "different current streams"):
    stream_of_launch(Tensor(0), Interface())
assert stream_of_launch(Tensor(0), Interface(), stream=400) == 400
