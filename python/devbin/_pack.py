"""Packs, and the kernels that are called without naming a device."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from . import _native
from ._images import Attributes, Catalog, Image, common_attributes
from ._kernels import PackKernel

if TYPE_CHECKING:
    from ._device import Device


class Pack:
    """A `.dbpack` file. Opening it loads nothing and needs no driver."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = os.fspath(path)
        # Side files are opened later, perhaps from another working directory.
        self._catalog = Catalog(_native.Pack.open(os.fsencode(os.path.join(os.getcwd(), path))))
        self._kernels: dict[tuple[object, ...], _native.Kernel] = {}

    def images(self) -> list[Image]:
        modules = self._catalog.modules.values()
        return [image for variants in modules for images in variants.values() for image in images]

    def variants(self, module: str | None = None) -> dict[str, Attributes]:
        """Each variant's name, with the attributes that all of its images share."""
        variants = self._catalog.variants(module)
        return {name: common_attributes(images) for name, images in variants.items()}

    def select(
        self, device: Device | str, module: str | None = None, driver: str | None = None
    ) -> Image:
        """The best image of "name" or "name@variant" for a device, or a model such as "sm_89"."""
        if isinstance(device, str):
            return Image(self._catalog.native.select(device, module, driver))
        if driver is not None:
            raise ValueError("a Device has its own driver; leave driver= out, or pass a model")
        return Image(self._catalog.native.select_for(device._native, module))

    def kernel(
        self,
        name: str,
        /,
        variant: str | None = None,
        module: str | None = None,
        **attributes: object,
    ) -> _native.Kernel:
        """A kernel that runs on the device of its arrays, and is loaded there on first use.

        `attributes` picks the one variant whose image attributes equal `str(value)`. The result is
        cached, so this may be called for every launch.
        """
        # 1, 1.0 and True are equal, but their texts differ.
        key = (name, variant, module, *attributes.items(), *map(type, attributes.values()))
        try:
            return self._kernels[key]
        except KeyError:
            pass
        wanted = {attribute: str(value) for attribute, value in attributes.items()}
        module = self._catalog.module_for(name) if module is None else module
        variant = self._catalog.variant_for(module, variant, wanted)
        source = PackKernel(self._catalog, name, module, variant, wanted)
        return self._kernels.setdefault(key, _native.make_kernel(source))

    def __repr__(self) -> str:
        return f"devbin.Pack({self._path!r})"
