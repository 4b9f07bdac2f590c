#include <algorithm>
#include <atomic>

#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "read/archive/reader.hpp"
#include "read/archive/unpack.hpp"
#include "read/archive/zip_directory.hpp"

namespace launchcheck {
namespace {

/// In the archive's own order, each judged by its first bytes.
Collection members_of(const std::string& name, const Region& zip, Budget& budget, std::vector<std::uint64_t>& starts) {
  const std::uint64_t stated = stated_zip_entries(zip);
  budget.require(limit::kEntries, stated);
  Collection files;
  if (zip.starts_with("PK\5\6")) return files;
  ArchiveReader reader(zip, kTellingBytes / 2);
  Buffer buffer;
  while (const auto member = reader.next()) {
    budget.spend_entries(1);
    budget.require(limit::kMemberName, member->name.size());
    budget.declare_member(member->size);
    starts.push_back(reader.start_of_member());
    CollectedFile& file = files.emplace_back();
    file = {formatted("{}({})", name, member->name), member->name, member->size};
    if (member->is_file) file.attempt([&] { file.kind = kind_of_file(file.path, reader.read(kTellingBytes, buffer)); });
  }
  // Some writers let the count wrap at 16 bits instead of using zip64.
  if (files.size() != stated && files.size() % 0x10000 != stated) {
    fail("damaged: its members overlap or are missing; it holds {} instead of {}", files.size(), stated);
  }
  return files;
}

/// A reader cannot jump to a member, so each thread walks the archive and takes the next one that is still packed.
void unpack_members(const std::string& name, const Region& zip, Collection& files, std::vector<std::size_t> wanted,
                    const std::vector<std::uint64_t>& starts, Budget& budget) {
  constexpr std::uint64_t kBytesWorthAThread = 4 << 20;
  constexpr std::uint64_t kMostEntriesHeld = 100'000;  // each reader holds the whole directory
  std::uint64_t bytes = 0;
  for (const std::size_t index : wanted) bytes += files[index].size;
  budget.spend_member(bytes);
  Progress progress("unpacking " + name, bytes);
  const auto unpack = [&](CollectedFile& file, const Pieces& next_piece) {
    file.attempt([&] {
      file.unpacked = spooled(file.size, [&] {
        const std::string_view piece = next_piece();
        progress.advance(piece.size());
        return piece;
      });
    });
  };

  // The large ones need no reader, and come first, so that no core is left with one at the end.
  std::vector<std::pair<CollectedFile*, DeflatedMember>> large;
  if (bytes >= kBytesWorthAThread && has_fast_inflater()) {
    const auto deflated = large_deflated_members(zip, kBytesWorthAThread);
    std::erase_if(wanted, [&](std::size_t index) {
      const auto found = deflated.find(starts[index]);
      if (found != deflated.end()) large.emplace_back(&files[index], found->second);
      return found != deflated.end();
    });
    std::ranges::sort(large, std::greater(), [](const auto& each) { return each.first->size; });
  }

  const std::uint64_t useful = 1 + std::min(bytes / kBytesWorthAThread, kMostEntriesHeld / (files.size() + 1));
  const auto readers = std::min<std::uint64_t>({thread_count(), wanted.size(), useful});
  std::atomic<std::size_t> taken = 0;
  parallel_for(large.size() + readers, [&](std::size_t task) {
    if (task < large.size()) return unpack(*large[task].first, fast_inflater(large[task].second));
    if (taken >= wanted.size()) return;
    ArchiveReader reader(zip);
    Buffer buffer;
    for (std::size_t passed = 0, i = taken++; i < wanted.size(); i = taken++) {
      for (; passed <= wanted[i]; ++passed) reader.next();
      unpack(files[wanted[i]], [&] { return reader.read(kSpooledPiece, buffer); });
    }
  });
}

}  // namespace

Collection unpack_zip(const std::string& name, const Region& zip, Budget& budget, const Wanted& wanted) {
  std::vector<std::uint64_t> starts;
  Collection files = members_of(name, zip, budget, starts);
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (!files[i].found.incomplete && wanted(files[i])) chosen.push_back(i);
  }
  unpack_members(name, zip, files, std::move(chosen), starts, budget);
  return files;
}

}  // namespace launchcheck
