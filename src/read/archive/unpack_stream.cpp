// Tar archives and compressed files, which can only be read from front to back.

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/progress.hpp"
#include "base/text.hpp"
#include "read/archive/reader.hpp"
#include "read/archive/unpack.hpp"

namespace launchcheck {
namespace {

/// "./usr//lib/" is "usr/lib".
std::string plain_path(std::string_view path) {
  std::vector<std::string> parts;
  for (const std::string_view part : words(path, "/")) {
    if (part != ".") parts.emplace_back(part);
  }
  return join(parts, "/");
}

/// "k.cubin" for "build/k.cubin.gz".
std::string unpacked_name(std::string_view name) {
  name = name.substr(0, name.find_last_not_of(')') + 1);
  name.remove_prefix(name.find_last_of("/(") + 1);
  return std::string(name.substr(0, name.rfind('.')));
}

/// Nothing states it, so the file is unpacked once more, and the budget ends that in time.
std::uint64_t unpacked_size(const Region& packed, Budget& budget) {
  ArchiveReader reader(packed);
  reader.next();
  Buffer buffer;
  std::uint64_t size = 0;
  for (std::string_view piece; !(piece = reader.read(kSpooledPiece, buffer)).empty();) {
    budget.require(limit::kMemberSize, size += piece.size());
    budget.declare_member(piece.size());
  }
  return size;
}

/// `start` is what has been read of the member.
Region content_of(ArchiveReader& reader, std::uint64_t size, std::string_view start, Buffer& buffer, Budget& budget) {
  if (reader.in_place()) return *reader.in_place();
  budget.spend_member(size);
  return spooled(size, [&] { return start.empty() ? reader.read(kSpooledPiece, buffer) : std::exchange(start, {}); });
}

/// A hard link is one more name of an earlier member, whose content may be wanted only under that name. The stream has
/// passed it by then, and is read again.
void resolve_hard_links(const Region& packed, Collection& files, const std::set<std::size_t>& links, Budget& budget,
                        const Wanted& wanted) {
  std::map<std::string, std::size_t> origins;
  std::multimap<std::size_t, std::size_t> awaited;
  for (std::size_t i = 0; i < files.size(); ++i) {
    CollectedFile& file = files[i];
    // One to a file of a lower layer stays a link.
    const auto known = links.contains(i) ? origins.find(plain_path(file.link)) : origins.end();
    const std::size_t at = known != origins.end() ? known->second : i;
    origins[file.path] = at;
    if (at == i) continue;
    CollectedFile& origin = files[at];
    budget.declare_member(origin.size);
    origin.inode = std::to_string(at);
    file = {file.name, file.path, origin.size, origin.kind, origin.link, origin.unpacked, {}, origin.inode};
    if (origin.found.incomplete) file.found.lose(file.name + origin.found.warnings.front().substr(origin.name.size()));
    if (file.link.empty() && !file.unpacked && !file.found.incomplete && wanted(file)) awaited.emplace(at, i);
  }
  if (awaited.empty()) return;
  ArchiveReader reader(packed);
  Buffer buffer;
  for (std::size_t at = 0; at <= awaited.rbegin()->first;) {
    const auto member = reader.next();
    if (!member) fail("changed while it was being read");
    if (!member->is_file && member->link.empty()) continue;
    const auto [first, last] = awaited.equal_range(at++);
    if (first == last) continue;
    const Region content = content_of(reader, member->size, {}, buffer, budget);
    for (auto link = first; link != last; ++link) files[link->second].unpacked = content;
  }
}

}  // namespace

Collection unpack_stream(const std::string& name, const Region& packed, Budget& budget, const Wanted& wanted,
                         bool needs_end_mark) {
  std::set<std::size_t> hard_links;
  Collection files;
  ArchiveReader reader(packed);
  Progress progress("unpacking " + name, packed.size());
  std::uint64_t passed = 0;
  Buffer buffer;
  while (const auto member = reader.next()) {
    progress.advance(reader.position() - passed);
    passed = reader.position();
    budget.spend_entries(1);
    budget.require(limit::kMemberName, std::max(member->name.size(), member->link.size()));
    budget.declare_member(member->size);
    if (!member->is_file && member->link.empty()) continue;
    const std::string path = reader.is_lone_file() ? unpacked_name(name) : plain_path(member->name);
    if (member->is_hard_link) hard_links.insert(files.size());
    CollectedFile& file = files.emplace_back();
    file = {.name = formatted("{}({})", name, path), .path = path, .size = member->size, .link = member->link};
    if (!member->is_file) continue;
    const std::string_view start = reader.read(kTellingBytes, buffer);
    file.attempt([&] { file.kind = kind_of_file(path, start); });
    if (file.found.incomplete || !wanted(file)) continue;
    if (reader.is_lone_file()) file.size = unpacked_size(packed, budget);
    file.unpacked = content_of(reader, file.size, start, buffer, budget);
  }
  if (needs_end_mark && !reader.is_whole()) fail("truncated or damaged: the tar archive has no mark at its end");
  if (!hard_links.empty()) resolve_hard_links(packed, files, hard_links, budget, wanted);
  return files;
}

}  // namespace launchcheck
