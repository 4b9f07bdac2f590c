#include "read/collection.hpp"

#include <algorithm>
#include <atomic>
#include <iterator>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "read/archive/unpack.hpp"
#include "read/binary/file.hpp"
#include "read/directory.hpp"
#include "read/single_file.hpp"
#include "read/triton_cache.hpp"

namespace launchcheck {
namespace {

/// Files that may hold code are read side by side, the largest first so that no core is left with it at the end.
/// Archives follow one by one, as each uses all cores itself.
void read_collected(Collection& files, const std::function<Input(const CollectedFile&)>& read) {
  const auto read_one = [&](CollectedFile& file) { file.attempt([&] { file.found = read(file); }); };
  std::vector<CollectedFile*> order;
  for (CollectedFile& file : files) {
    if (file.kind == FileKind::kCode) order.push_back(&file);
  }
  std::ranges::sort(order, std::greater(), &CollectedFile::size);
  parallel_for(order.size(), [&](std::size_t i) { read_one(*order[i]); });
  for (CollectedFile& file : files) {
    if (file.kind == FileKind::kArchive) read_one(file);
  }
}

std::uint64_t bytes_to_read(const Collection& files) {
  std::uint64_t bytes = 0;
  for (const CollectedFile& file : files) bytes += file.is_read() ? file.size : 0;
  return bytes;
}

void gather_collected(const std::string& name, Collection& files, Input& input) {
  std::ranges::stable_sort(files, {}, &CollectedFile::path);
  std::vector<std::string> packed;
  for (CollectedFile& file : files) {
    std::ranges::move(file.found.modules, std::back_inserter(input.modules));
    std::ranges::move(file.found.warnings, std::back_inserter(input.warnings));
    input.incomplete |= file.found.incomplete;
    if (file.kind == FileKind::kSevenZip) packed.push_back(file.path);
  }
  if (packed.empty()) return;
  input.warnings.push_back(
      formatted("{}: 7-Zip archives are not searched for device code: {}", name, list_in_words(packed, 3)));
}

/// A stream cannot tell whether code of the same name will follow Triton's metadata, so all JSON is kept.
bool holds_code_or_its_launch(const CollectedFile& file) {
  return file.is_read() || (file.path.ends_with(".json") && file.size <= limit::kManifestSize.most);
}

Input read_members(const std::string& name, Collection files, std::uint64_t depth, const Reading& reading) {
  Budget& budget = *reading.budget;
  std::map<std::string_view, const CollectedFile*> by_path;
  for (const CollectedFile& file : files) by_path.emplace(file.path, &file);
  const auto start_of_member = [&](const std::string& path, std::uint64_t most) -> std::optional<std::string> {
    const auto member = by_path.find(path);
    if (member == by_path.end()) return std::nullopt;
    return member->second->unpacked ? start_of(*member->second->unpacked, most) : "";
  };
  // A file with several names is read under the first.
  std::set<std::string> inodes;
  for (CollectedFile& file : files) {
    if (file.is_read() && !file.inode.empty() && !inodes.insert(file.inode).second) file.kind = FileKind::kOther;
  }
  read_collected(files, [&](const CollectedFile& file) {
    budget.require_within_limits();
    if (file.kind == FileKind::kArchive) {
      budget.require(limit::kNesting, depth + 1);
      return read_members(file.name, unpack_archive(file.name, file.unpacked.value(), budget, holds_code_or_its_launch),
                          depth + 1, reading);
    }
    return read_with_triton_launch(file.path, start_of_member, [&] {
      return read_device_code(file.name, file.unpacked.value(), Location::kInArchive, reading);
    });
  });
  budget.require_within_limits();
  Input input;
  gather_collected(name, files, input);
  return input;
}

}  // namespace

Input read_archive(const std::string& name, const Region& packed, const Reading& reading) {
  return read_members(name, unpack_archive(name, packed, *reading.budget, holds_code_or_its_launch), 1, reading);
}

std::optional<Collection> image_in_folder(const std::string& path, Budget& budget, const Wanted& wanted) {
  if (!start_of_file_on_disk(path + "/oci-layout", 0)) return std::nullopt;
  Input unread;
  Collection saved;
  for (const FoundFile& file : files_below(path, unread)) {
    budget.add_stored(file.size);
    saved.push_back({.path = file.path.substr(file.path.find_first_not_of('/', path.size())),
                     .unpacked = file.size > 0 ? open_region(file.path) : Region::owning("")});
  }
  return files_of_image(path, saved, budget, wanted);
}

Input read_directory(const std::string& path, CodeScope scope) {
  const Reading whole(scope, path, 0);
  if (auto image = in_context(path, [&] { return image_in_folder(path, *whole.budget, holds_code_or_its_launch); }))
    return in_context(path, [&] { return read_members(path, std::move(*image), 1, whole); });
  Input input;
  Collection files;
  for (const FoundFile& file : files_below(path, input)) files.push_back({file.path, file.path, file.size});
  {
    Progress progress("searching " + path, files.size());
    parallel_for(files.size(), [&](std::size_t i) {
      CollectedFile& file = files[i];
      // A file under /proc claims to be empty, and reading one may never end.
      file.attempt([&] { file.kind = kind_of_file(file.path, file.size > 0 ? start_of(open_region(file.path)) : ""); });
      progress.advance();
    });
  }
  Progress progress("reading " + path, bytes_to_read(files));
  // Many small files may each stay within the size at which any expansion is allowed.
  const std::uint64_t allowed =
      std::max(limit::kFreelyUnpackedInDirectory, bytes_to_read(files) * limit::kExpansion.most);
  std::atomic<std::uint64_t> unpacked = 0;
  read_collected(files, [&](const CollectedFile& file) {
    if (unpacked > allowed) return Input();
    const Region content = open_region(file.path);
    const Reading reading(scope, file.name, content.size());
    Input found = file.kind == FileKind::kArchive
                      ? read_archive(file.name, content, reading)
                      : read_with_triton_launch(file.path, start_of_file_on_disk, [&] {
                          return read_device_code(file.name, content, Location::kOnDisk, reading);
                        });
    unpacked += reading.budget->unpacked();
    progress.advance(file.size);
    return found;
  });
  if (unpacked > allowed) in_context(path, [] { limit::kExpansion.refuse(); });
  gather_collected(path, files, input);
  return input;
}

}  // namespace launchcheck
