"""Opens packs of GPU kernels, and launches them on the arrays of any framework.

Importing this package imports no framework and opens no driver.
"""

from ._device import Device, Module
from ._errors import Error, NoMatchError, NotFoundError
from ._images import Image
from ._installation import cmake_dir, include_dir, tool_path
from ._kernels import Parameter
from ._native import Buffer, Kernel, Stream
from ._pack import Pack

__all__ = [
    "Buffer",
    "Device",
    "Error",
    "Image",
    "Kernel",
    "Module",
    "NoMatchError",
    "NotFoundError",
    "Pack",
    "Parameter",
    "Stream",
    "cmake_dir",
    "include_dir",
    "tool_path",
]
