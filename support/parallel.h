// Runs independent pieces of work on several threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace devbin {

/// How many cores this process may run on, which a container or `taskset` can limit.
uint32_t usable_cores();

/// Calls `work` for 0 to `count` - 1, starting them in order, on at most `jobs` threads; 0 means
/// `usable_cores()`. After a failure nothing more starts, and the first by index is thrown.
void run_in_parallel(size_t count, uint32_t jobs, const std::function<void(size_t)>& work);

}  // namespace devbin
