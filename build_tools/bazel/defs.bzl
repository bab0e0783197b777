"""The rules for BUILD files: `load("@devbin//:defs.bzl", "devbin_kernels")`."""

load(
    ":kernels.bzl",
    _devbin_for = "devbin_for",
    _devbin_kernels = "devbin_kernels",
    _devbin_module = "devbin_module",
    _devbin_variant = "devbin_variant",
)
load(":toolchain.bzl", _devbin_toolchain = "devbin_toolchain")

devbin_for = _devbin_for
devbin_kernels = _devbin_kernels
devbin_module = _devbin_module
devbin_toolchain = _devbin_toolchain
devbin_variant = _devbin_variant
