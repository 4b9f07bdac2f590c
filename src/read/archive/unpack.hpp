#pragma once

#include <functional>

#include "read/budget.hpp"
#include "read/collected_file.hpp"

namespace launchcheck {

/// Judges a member by its path, size and kind.
using Wanted = std::function<bool(const CollectedFile&)>;

/// The members of a zip archive, a tar archive or a compressed file, with the content of those that are wanted. For a
/// container image they are the files of its layers.
/// Throws Error, without the name, if the archive is cut off, damaged or over a limit.
Collection unpack_archive(const std::string& name, const Region& packed, Budget& budget, const Wanted& wanted);

// The two kinds of archive, with no regard to images.
Collection unpack_zip(const std::string& name, const Region& zip, Budget& budget, const Wanted& wanted);
Collection unpack_stream(const std::string& name, const Region& packed, Budget& budget, const Wanted& wanted,
                         bool needs_end_mark = true);

// Saved container images, as the OCI Image Format Specification and Docker's image-spec describe them.

/// The path under which an image's configuration stands among its files.
inline constexpr std::string_view kImageConfiguration = "(configuration)";

/// True for the paths that manifests and layers have.
bool may_belong_to_image(std::string_view path);

/// The files that a container would see, if `saved` is an image; none otherwise. Throws Error if a part is missing or
/// damaged.
std::optional<Collection> files_of_image(const std::string& name, const Collection& saved, Budget& budget,
                                         const Wanted& wanted);

}  // namespace launchcheck
