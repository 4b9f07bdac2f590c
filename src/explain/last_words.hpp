#pragma once

#include "explain/explain.hpp"

namespace launchcheck {

/// What the end of a program's error output says of why it died. Empty if it holds no error that we know.
/// `emulated` is the GPU of a dry run, and like `asker` may be null.
std::optional<PasteExplanation> explain_last_words(std::string_view output, const GpuHandle& emulated,
                                                   const Asker* asker);

}  // namespace launchcheck
