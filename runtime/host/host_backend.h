// The CPU as a device. A launch has ended when it returns, so streams mean nothing here.
#pragma once

#include "runtime/backend.h"

namespace devbin {

std::unique_ptr<Backend> open_host_backend();

}  // namespace devbin
