"""The layering that docs/architecture.md describes, checked on every #include outside the tests."""

import re
from fnmatch import fnmatch

import pytest

from harness import SOURCE_DIR

# Each layer may include itself and the layers before it. Directories in one tuple are independent.
TOOL_LAYERS = [
    ("support",),
    ("targets",),
    ("build_tools/formats",),
    ("build_tools/manifest",),
    ("build_tools/pack", "build_tools/embed"),
    ("build_tools/shrink",),
    ("build_tools/module",),
    ("build_tools/compile",),
    ("build_tools/vendors",),
    ("build_tools/cli",),
]
# What the layers alone would not allow: the including files, and the headers that they may use.
ALSO_ALLOWED = {
    "runtime/*": [
        "runtime/*",
        "targets/match.h",
        *(f"support/{name}.h" for name in ("error", "text", "version", "mapped_file")),
    ],
    "python/*": ["python/*", "runtime/include/*"],
    "build_tools/shrink/*": ["runtime/shim/repacked_library.h"],
    "build_tools/*": ["build_tools/vendors/registry.h", "runtime/pack/*", "runtime/include/*"],
    # The public API can neither list the backends nor describe a device without opening it.
    "build_tools/cli/run/devices.cc": ["runtime/backend.h", "runtime/device.h"],
}
# Only *_posix.cc files may include these.
POSIX_HEADER = re.compile(
    r"(sys|linux|arpa|netinet)/.*|(dirent|dlfcn|fcntl|fnmatch|ftw|getopt|glob|grp|libgen|link|netdb"
    r"|poll|pthread|pwd|regex|sched|semaphore|signal|spawn|strings|termios|ucontext|unistd)\.h"
)


def layer_of(path):
    """The index of its layer, and its directory. The runtime is in no layer of the tool."""
    for index, directories in enumerate(TOOL_LAYERS):
        for directory in directories:
            if path.startswith(f"{directory}/"):
                return index, directory
    return None


def vendor_of(path):
    match = re.match(r"build_tools/vendors/(\w+)/", path)
    return match and match[1]


def may_include(source, header):
    for sources, headers in ALSO_ALLOWED.items():
        if fnmatch(source, sources) and any(fnmatch(header, each) for each in headers):
            return True
    if vendor_of(header):
        return vendor_of(source) == vendor_of(header)
    upper, lower = layer_of(source), layer_of(header)
    return bool(upper and lower) and (upper == lower or upper[0] > lower[0])


def violations(source, text):
    found = []
    for header in re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', text, re.MULTILINE):
        if header.startswith("devbin/"):
            header = f"runtime/include/{header}"
        if POSIX_HEADER.fullmatch(header):
            allowed = source.endswith("_posix.cc")
        elif header.startswith(("support/", "targets/", "runtime/", "build_tools/", "python/")):
            allowed = may_include(source, header)
        else:
            allowed = ".." not in header  # A relative path would hide the layer.
        if not allowed:
            found.append(f"{source} includes {header}")
    return found


def test_every_source_follows_the_layering():
    sources = [
        path.relative_to(SOURCE_DIR).as_posix()
        for directory in ("support", "targets", "runtime", "build_tools", "python")
        for path in (SOURCE_DIR / directory).rglob("*")
        if path.suffix in (".c", ".cc", ".h", ".hpp", ".inc") and not path.stem.endswith("_test")
    ]
    assert "build_tools/cli/main.cc" in sources
    found = [each for name in sources for each in violations(name, (SOURCE_DIR / name).read_text())]
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("support/a.cc", "targets/match.h"),
        ("targets/a.cc", "devbin/devbin.h"),
        ("runtime/a.cc", "targets/target_map.h"),
        ("runtime/a.cc", "support/files.h"),
        ("build_tools/formats/a.cc", "build_tools/manifest/a.h"),
        ("build_tools/pack/a.cc", "build_tools/embed/a.h"),
        ("build_tools/module/a.cc", "../compile/a.h"),
        ("build_tools/cli/a.cc", "build_tools/vendors/nvidia/a.h"),
        ("build_tools/vendors/amdgpu/a.cc", "build_tools/vendors/nvidia/a.h"),
        ("build_tools/cli/a.cc", "runtime/device.h"),
        ("build_tools/unlisted/a.cc", "support/text.h"),
        ("python/native/a.cc", "runtime/device.h"),
        ("support/a.cc", "unistd.h"),
        ("runtime/a_posix.h", "sys/mman.h"),
    ],
)
def test_a_violation_is_reported(source, header):
    assert len(violations(source, f'#include "{header}"\n')) == 1
