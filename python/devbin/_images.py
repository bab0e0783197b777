"""A pack's images, and the choice of a module and a variant among them. No driver is involved."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from types import MappingProxyType
from typing import Any

from . import _native
from ._errors import NoMatchError, NotFoundError

# The values are int or str. They are typed Any so that callers can compute with them.
Attributes = Mapping[str, Any]


class Image:
    """One module's code for one target."""

    module: str
    variant: str
    target: str
    format: str
    size: int

    def __init__(self, native: _native.Image) -> None:
        self._native = native
        self.module, self.variant, self.target, self.format, self.size, text = native.describe()
        # Only an integer's usual spelling is parsed, so str() always gives the stored text back.
        self.attributes: Attributes = MappingProxyType(
            {k: int(v) if re.fullmatch("0|-?[1-9][0-9]*", v) else v for k, v in text.items()}
        )

    def read(self) -> bytes:
        """The decompressed and verified image."""
        return self._native.read()

    def __repr__(self) -> str:
        return f"<devbin.Image {full_name(self.module, self.variant)} for {self.target}>"


def full_name(module: str, variant: str) -> str:
    return f"{module}@{variant}" if variant else module


def has_attributes(image: Image, wanted: Mapping[str, str]) -> bool:
    own = image.attributes
    return all(key in own and str(own[key]) == value for key, value in wanted.items())


def common_attributes(images: Sequence[Image]) -> Attributes:
    shared = images[0].attributes.items()
    return {k: v for k, v in shared if all(image.attributes.get(k) == v for image in images)}


def spell(attributes: Attributes) -> str:
    return ", ".join(f"{key}={value}" for key, value in attributes.items())


def _has_kernel(images: Iterable[Image], name: str) -> bool:
    for image in images:
        with suppress(NoMatchError):  # Its side file is not installed.
            if image._native.has_kernel(name):
                return True
    return False


class Catalog:
    """An open pack, whose images are listed on first use."""

    def __init__(self, native: _native.Pack) -> None:
        self.native = native

    @cached_property
    def modules(self) -> dict[str, dict[str, list[Image]]]:
        """The images by module, and then by variant."""
        modules: dict[str, dict[str, list[Image]]] = {}
        for image in map(Image, self.native.images()):
            modules.setdefault(image.module, {}).setdefault(image.variant, []).append(image)
        return modules

    def image_of(self, loaded: _native.Module, device: _native.Device) -> Image:
        module, variant, *key = loaded.identify()
        if "modules" not in vars(self):
            # This avoids listing a large pack, unless the driver rejected the best image.
            best = Image(self.native.select_for(device, full_name(module, variant)))
            if [best.target, best.format] == key:
                return best
        return next(i for i in self.modules[module][variant] if [i.target, i.format] == key)

    def variants(self, module: str | None) -> dict[str, list[Image]]:
        if module is None and len(self.modules) == 1:
            (module,) = self.modules
        if module in self.modules:
            return self.modules[module]
        problem = "several modules" if module is None else f"no module '{module}'"
        raise NotFoundError(f"the pack has {problem}; name one of: {', '.join(self.modules)}")

    def module_for(self, kernel: str) -> str:
        if kernel in self.modules:
            return kernel
        found = [
            module
            for module, variants in self.modules.items()
            if len(self.modules) == 1
            or any(_has_kernel(images, kernel) for images in variants.values())
        ]
        if len(found) == 1:
            return found[0]
        if found:
            hint = f"pass module= with one of: {', '.join(found)}"
            raise NotFoundError(f"several modules have a kernel '{kernel}'; {hint}")
        hint = f"check the name, or pass module= with one of: {', '.join(self.modules)}"
        raise NotFoundError(f"no module has a kernel '{kernel}'; {hint}")

    def variant_for(self, module: str, variant: str | None, wanted: Mapping[str, str]) -> str:
        variants = self.variants(module)
        if variant is None and not wanted and "" in variants:
            return ""
        found = [
            name
            for name, images in variants.items()
            if variant in (None, name) and any(has_attributes(image, wanted) for image in images)
        ]
        if len(found) == 1:
            return found[0]
        request = spell(wanted if variant is None else {"variant": variant, **wanted})
        lines = [
            f"module '{module}' has {'several variants' if found else 'no variant'}"
            f"{request and ' with '}{request}; choose one by variant= or by its attributes:"
        ]
        for name in found or variants:
            lines.append(f"  {name!r}: {spell(common_attributes(variants[name]))}")
        raise NotFoundError("\n".join(lines))
