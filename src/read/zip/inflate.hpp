#pragma once

#include <functional>

#include "read/binary/bytes.hpp"

namespace launchcheck {

/// The first `size` bytes that the deflate stream `packed` unpacks to. Throws Error if it is damaged or ends before.
std::string inflate_start(const Region& packed, std::uint64_t size);

/// Unpacks the stream once, showing each piece to `inspect`, and gives random access to its `size` bytes through a
/// bounded number of checkpoints. Throws Error if it is damaged or has another size.
Region inflated_region(const Region& packed, std::uint64_t size, const std::function<void(std::string_view)>& inspect);

}  // namespace launchcheck
