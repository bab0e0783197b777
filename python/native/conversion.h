// Checks an argument against its parameter, and produces the bytes that the kernel gets.
#pragma once

#include "python/native/arrays.h"
#include "python/native/pack.h"

namespace devbin::python {

/// Returns the address of the parameter's value, which is in `storage` or is held by `argument`.
/// Throws TypeError, OverflowError, or ValueError for an array that the kernel cannot use.
const void* convert_argument(const LoadedKernel& kernel, size_t index, Argument& argument,
                             uint64_t& storage);

}  // namespace devbin::python
