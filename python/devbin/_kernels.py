"""What stands behind a `Kernel`: its description, and how it gets onto a device."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from . import _native
from ._errors import NoMatchError
from ._images import Attributes, Catalog, common_attributes, full_name, has_attributes, spell


class Parameter(NamedTuple):
    """`name` and `type` are empty if the pack does not have them."""

    name: str
    type: str
    size: int


class KernelSource(Protocol):
    is_loaded: bool
    name: str
    attributes: Attributes

    @property
    def parameters(self) -> list[Parameter]: ...

    def load(self, device: str) -> _native.LoadedKernel:
        """Called for the first launch on each device."""


class ModuleKernel:
    """A kernel of a loaded module, which runs only on that module's device."""

    is_loaded = True

    def __init__(self, loaded: _native.LoadedKernel, attributes: Attributes, device: str) -> None:
        self._loaded, self._device = loaded, device
        self.name, self.attributes = loaded.name(), attributes

    @property
    def parameters(self) -> list[Parameter]:
        return [Parameter(*each) for each in self._loaded.parameters()]

    def load(self, device: str) -> _native.LoadedKernel:
        return self._loaded

    def __repr__(self) -> str:
        return f"<devbin.Kernel {self.name} on {self._device}>"


class PackKernel:
    """A kernel that is loaded on whichever device its arguments are on."""

    is_loaded = False

    def __init__(
        self, catalog: Catalog, name: str, module: str, variant: str, wanted: Mapping[str, str]
    ) -> None:
        self._catalog, self._module, self._wanted = catalog, full_name(module, variant), wanted
        self.name = name
        self.attributes = common_attributes(catalog.modules[module][variant])

    @property
    def parameters(self) -> list[Parameter]:
        raise AttributeError(
            "parameters come from a loaded image; use Device.load(...).kernel(...)"
        )

    def load(self, device: str) -> _native.LoadedKernel:
        opened = _native.Device(device)
        module = self._catalog.native.load(opened, self._module)
        image = self._catalog.image_of(module, opened)
        if not has_attributes(image, self._wanted):
            raise NoMatchError(
                f"the {image.target} image of '{self._module}' has {spell(image.attributes)}, not "
                f"{spell(self._wanted)}; choose by attributes that all of a variant's images share"
            )
        return module.kernel(self.name, image.attributes)

    def __repr__(self) -> str:
        return f"<devbin.Kernel {self.name} of {self._module}>"
