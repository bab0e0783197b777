// Tells the end of the process from the unloading of the library that holds devbin.
#pragma once

namespace devbin {

/// Call it after a driver has started, so that our exit handler runs before the driver's own.
void watch_for_exit();

/// True once exit handlers run. A driver may be gone by then, so what it holds is left to it.
bool process_is_exiting();

}  // namespace devbin
