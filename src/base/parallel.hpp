#pragma once

#include <cstddef>
#include <functional>

namespace launchcheck {

/// Threads to use: LAUNCHCHECK_THREADS if set, else the cores that this process may run on.
std::size_t thread_count();

/// Calls work(0) to work(count - 1) on all cores. If some throw, rethrows the exception of the lowest index.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work);

}  // namespace launchcheck
