#include "read/archive/unpack.hpp"

#include "read/archive/reader.hpp"
#include "read/single_file.hpp"

namespace launchcheck {

Collection unpack_archive(const std::string& name, const Region& packed, Budget& budget, const Wanted& wanted) {
  if (starts_like_zip(start_of(packed))) return unpack_zip(name, packed, budget, wanted);
  Collection files = unpack_stream(
      name, packed, budget, [&](const CollectedFile& file) { return wanted(file) || may_belong_to_image(file.path); });
  if (auto layered = files_of_image(name, files, budget, wanted)) return std::move(*layered);
  return files;
}

}  // namespace launchcheck
