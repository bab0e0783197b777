"""Other libraries' arrays, scalars and streams, for the cases that the extension does not read.

A framework is looked up in sys.modules: if one of its objects is here, it is imported already.
"""

import ctypes
import enum
import numbers
import sys
from typing import Any, NamedTuple

from . import _native

# DLPack's device types and type codes; OTHER_TYPE is kOther in native/types.h.
CPU, CUDA, ROCM = 1, 2, 10
TYPE_CODES = {"int": 0, "uint": 1, "float": 2, "bfloat": 4, "complex": 5, "bool": 6}
FLOAT8_CODES = {"e4m3fn": 10, "e4m3fnuz": 11, "e5m2": 12, "e5m2fnuz": 13}
OTHER_TYPE = 254
TYPESTR_KINDS = {"i": "int", "u": "uint", "f": "float", "c": "complex", "b": "bool"}
ANY_DEVICE = -1
ARRAY_ATTRIBUTES = ("__dlpack__", "__cuda_array_interface__", "__array_interface__")


class Protocol(enum.IntEnum):
    """How objects of a type are read, as in native/arrays.cc."""

    VALUE = 0
    HOST_BUFFER = 1
    DEVBIN_BUFFER = 2
    OTHER = 3


class Memory(NamedTuple):
    address: int
    device_type: int
    device_index: int
    code: int
    bits: int
    read_only: bool


def _is_instance(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def protocol_of(value: Any) -> Protocol:
    """The extension remembers the answer for the value's type."""
    if isinstance(value, _native.Buffer):
        return Protocol.DEVBIN_BUFFER
    values = (bytes, ctypes._SimpleCData, ctypes._Pointer, ctypes.Structure, ctypes.Union)
    if isinstance(value, values) or _is_instance(value, "numpy", "generic"):
        return Protocol.VALUE
    if _is_instance(value, "numpy", "ndarray"):
        return Protocol.HOST_BUFFER
    if any(hasattr(type(value), name) or hasattr(value, name) for name in ARRAY_ATTRIBUTES):
        return Protocol.OTHER
    try:
        memoryview(value).release()
    except TypeError:
        return Protocol.VALUE
    return Protocol.HOST_BUFFER


def describe(array: Any) -> tuple[object, int | None]:
    """A `Memory` or a DLPack capsule, and the current stream if the array's framework has one."""
    if _is_instance(array, "torch", "Tensor"):
        return _describe_torch(array)
    if _is_instance(array, "cupy", "ndarray"):
        stream = sys.modules["cupy"].cuda.get_current_stream(array.device.id).ptr
        return array.__dlpack__(stream=-1), stream  # -1 asks for no synchronization.
    if _is_instance(array, "jax", "Array"):
        # Its arrays are all immutable, and the unversioned capsule has no flag to say so.
        return array.__dlpack__(), None
    if _is_instance(array, "numpy", "ndarray"):  # One with a type that NumPy does not define.
        address, read_only = array.__array_interface__["data"]
        return Memory(address, CPU, 0, *_named_type(array.dtype.name), read_only), None
    if hasattr(array, "__dlpack__"):
        try:
            return array.__dlpack__(max_version=(1, 0), copy=False), None
        except TypeError:
            return array.__dlpack__(), None
    if interface := getattr(array, "__cuda_array_interface__", None):
        stream = interface.get("stream")
        # 1 is the interface's name for the default stream.
        return _describe_interface(interface, CUDA, ANY_DEVICE), 0 if stream == 1 else stream
    if interface := getattr(array, "__array_interface__", None):
        return _describe_interface(interface, CPU, 0), None
    raise TypeError(f"cannot get the memory of a {type(array).__name__}; pass an array")


def _named_type(name: str) -> tuple[int, int]:
    if code := FLOAT8_CODES.get(name.removeprefix("float8_")):
        return code, 8
    kind = name.rstrip("0123456789")
    if kind not in TYPE_CODES:
        return OTHER_TYPE, 0
    return TYPE_CODES[kind], int(name.removeprefix(kind) or 8)


def _describe_torch(tensor: Any) -> tuple[Memory, int | None]:
    """For versions with no C exchange API. `__dlpack__` rejects tensors that require grad."""
    torch, device = sys.modules["torch"], tensor.device
    element = _named_type(str(tensor.dtype).removeprefix("torch."))
    if device.type == "cpu":
        return Memory(tensor.data_ptr(), CPU, 0, *element, False), None
    if device.type != "cuda":
        raise TypeError(f"a tensor is on '{device}'; move it to the CPU, or to a CUDA or ROCm GPU")
    kind = ROCM if torch.version.hip else CUDA
    stream = torch.cuda.current_stream(device).cuda_stream
    return Memory(tensor.data_ptr(), kind, device.index, *element, False), stream


def _describe_interface(interface: dict[str, Any], device_type: int, index: int) -> Memory:
    if not isinstance(interface.get("data"), tuple) or interface.get("mask") is not None:
        raise TypeError("an array is masked or gives no address; convert it to a plain array")
    address, read_only = interface["data"]
    order, kind, size = interface["typestr"][0], interface["typestr"][1], interface["typestr"][2:]
    known = kind in TYPESTR_KINDS and order != ">"
    element = (TYPE_CODES[TYPESTR_KINDS[kind]], int(size) * 8) if known else (OTHER_TYPE, 0)
    return Memory(address or 0, device_type, index, *element, bool(read_only))


def plain_number(value: Any) -> object:
    """A NumPy or ctypes scalar as an int or a float. Anything else stays what it is."""
    if _is_instance(value, "numpy", "generic"):
        value = value.item()
    elif isinstance(value, ctypes._SimpleCData) and not isinstance(value, ctypes.c_void_p):
        value = value.value
    if hasattr(value, "__index__"):
        return value.__index__()
    return float(value) if isinstance(value, numbers.Real) else value


def raw_address(value: Any) -> int | None:
    if isinstance(value, ctypes.c_void_p | ctypes._Pointer):
        return ctypes.cast(value, ctypes.c_void_p).value or 0
    return None


def stream_handle(stream: Any, device: str) -> int:
    backend, _, index = device.partition(":")
    if type(stream) is int and stream >= 0:
        return stream
    if _is_instance(stream, "torch", "Stream") and hasattr(stream, "cuda_stream"):
        handle, own_index = stream.cuda_stream, stream.device_index
    elif hasattr(stream, "ptr"):  # CuPy's, whose default stream is on device -1.
        handle, own_index = stream.ptr, getattr(stream, "device_id", ANY_DEVICE)
    elif hasattr(stream, "__cuda_stream__"):
        handle, own_index = stream.__cuda_stream__()[1], ANY_DEVICE
    else:
        hint = "pass a devbin, PyTorch or CuPy stream, or a native handle as an integer"
        raise TypeError(f"stream is {stream!r}; {hint}")
    if backend not in ("cuda", "hip") or own_index not in (ANY_DEVICE, int(index)):
        raise ValueError(f"the stream is on another device; pass one on {device}")
    return int(handle)
