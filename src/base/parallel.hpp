#pragma once

#include <cstddef>
#include <functional>

namespace launchcheck {

/// Threads to use: LAUNCHCHECK_THREADS if set, else the cores that this process may run on.
std::size_t thread_count();

/// Calls work(0) to work(count - 1) on all cores. If some throw, rethrows the exception of the lowest index.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work);

/// Runs prepare(index) on all cores, and the function that each returns one at a time, in index order.
/// Only a bounded number of results wait their turn, so memory does not grow with `count`.
void parallel_in_order(std::size_t count, const std::function<std::function<void()>(std::size_t)>& prepare);

}  // namespace launchcheck
