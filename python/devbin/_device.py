"""Devices, and the modules that are loaded on them."""

from __future__ import annotations

from . import _native
from ._images import Image
from ._kernels import ModuleKernel
from ._pack import Pack


class Device:
    """A device by name: "cuda:0", "hip:1", "hsa:0" or "host". The default is the best present."""

    name: str
    model: str
    product: str
    driver: str
    compute_units: int

    def __init__(self, name: str | None = None) -> None:
        self._native = _native.Device(name)
        described = self._native.describe()
        self.name, self.model, self.product, self.driver, self.compute_units = described

    def load(self, pack: Pack, module: str | None = None) -> Module:
        """Loads the best image of "name" or "name@variant". An only module needs no name."""
        loaded = pack._catalog.native.load(self._native, module)
        return Module(loaded, self, pack._catalog.image_of(loaded, self._native))

    def alloc(self, nbytes: int) -> _native.Buffer:
        """Uninitialized memory, which fits a pointer of any type."""
        if nbytes < 0:
            raise ValueError(f"cannot allocate {nbytes} bytes; pass a size of 0 or more")
        return self._native.alloc(nbytes)

    def upload(self, array: object) -> _native.Buffer:
        """A copy of a contiguous host array, which keeps its element type."""
        return self._native.upload(array)

    def stream(self) -> _native.Stream:
        """A new stream, which is not ordered with the default one."""
        return self._native.stream()

    def wait(self) -> None:
        """Waits for devbin's launches on every stream."""
        self._native.wait()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"devbin.Device({self.name!r})"


class Module:
    """An image that `Device.load` has loaded."""

    device: Device
    image: Image

    def __init__(self, native: _native.Module, device: Device, image: Image) -> None:
        self._native, self.device, self.image = native, device, image
        self._kernels: dict[str, _native.Kernel] = {}

    def kernel(self, name: str) -> _native.Kernel:
        """A kernel by its symbol, or by its C++ name, such as `scale<float, 4>`."""
        if name not in self._kernels:
            attributes = self.image.attributes
            source = ModuleKernel(
                self._native.kernel(name, attributes), attributes, self.device.name
            )
            self._kernels[name] = _native.make_kernel(source)
        return self._kernels[name]

    def kernels(self) -> list[_native.Kernel]:
        return [self.kernel(symbol) for symbol in self._native.kernel_symbols()]

    def variable(self, name: str) -> _native.Buffer:
        """The memory of a global variable."""
        return self._native.variable(name)

    def __repr__(self) -> str:
        return f"<devbin.Module {self.image.module} on {self.device.name}>"
