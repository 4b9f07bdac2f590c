#include "read/binary/fatbin.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "read/binary/payload.hpp"

namespace launchcheck {
namespace {

constexpr std::string_view kContainerStart{"\x50\xED\x55\xBA\x01\x00\x10\x00", 8};  // magic, version, header size
constexpr std::uint64_t kContainerHeaderSize = 16;
constexpr std::uint64_t kSmallestEntryHeader = 48;
constexpr std::uint64_t kUsualEntryHeader = 64;

enum EntryKind : std::uint16_t {
  kEntryPtx = 1,
  kEntryCubin = 2,
  kEntryLtoIr = 8,
  kEntryTileIr = 0x80,
  kEntryConcatenated = 0x100
};

enum EntryFlag : std::uint64_t {
  kEntryDebug = 0x2,
  kEntryLz4 = 0x2000,
  kEntryZstd = 0x8000,
  kEntryScrambled = 0x10000,
  kEntryArchitecture = 0x100000,
  kEntryFamily = 0x200000,
};

struct EntryHeader {
  explicit EntryHeader(const Bytes& bytes)
      : kind(bytes.u16(0x00)),
        size(bytes.u32(0x04)),
        padded_size(bytes.u64(0x08)),
        compressed_size(bytes.u32(0x10)),
        options_offset(bytes.u32(0x14)),
        version(bytes.u16(0x1A), bytes.u16(0x18)),
        sm(bytes.u32(0x1C)),
        flags(bytes.u64(0x28)),
        unpacked_size(size >= kUsualEntryHeader ? bytes.u64(0x38) : 0) {}

  bool has(std::uint64_t flag) const { return (flags & flag) != 0; }
  bool compressed() const { return has(kEntryLz4 | kEntryZstd); }
  bool names_a_target() const { return sm >= 10 && sm <= 999; }
  bool is_code() const { return kind == kEntryPtx || kind == kEntryCubin; }
  bool is_ir() const { return kind == kEntryLtoIr || (kind == kEntryTileIr && names_a_target()); }

  std::uint16_t kind;
  std::uint32_t size;
  std::uint64_t padded_size;
  std::uint32_t compressed_size;
  std::uint32_t options_offset;
  Version version;
  std::uint32_t sm;
  std::uint64_t flags;
  std::uint64_t unpacked_size;
};

std::string why_entry_is_unreadable(const EntryHeader& entry) {
  if (entry.kind == kEntryLtoIr) return "it is LTO IR, which has no machine code until it is linked";
  if (entry.is_ir()) return "it is Tile IR, which has no machine code until the driver compiles it";
  if (!entry.is_code())
    return formatted("its kind, {:#x}, is unknown: it is damaged, or newer than launchcheck", entry.kind);
  if (!entry.names_a_target()) return formatted("damaged: its header names the target {}", entry.sm);
  if (entry.has(kEntryScrambled)) return "it is scrambled";
  if (entry.compressed_size != 0 && !entry.compressed()) return "it is compressed by an unknown method";
  return {};
}

ImageInfo describe_entry(const EntryHeader& entry, Placement placement) {
  ImageInfo info;
  if (entry.names_a_target()) {
    const auto suffix = entry.has(kEntryArchitecture) ? CodeTarget::Suffix::kArchitecture
                        : entry.has(kEntryFamily)     ? CodeTarget::Suffix::kFamily
                                                      : CodeTarget::Suffix::kNone;
    info.target = CodeTarget{{static_cast<int>(entry.sm)}, suffix, entry.kind == kEntryPtx || entry.is_ir()};
  }
  if (entry.kind == kEntryPtx) info.ptx_version = entry.version;
  info.debug = entry.has(kEntryDebug);
  info.unlinked = placement == Placement::kRelocatable;
  info.zstd = entry.has(kEntryZstd);
  info.unreadable = why_entry_is_unreadable(entry);
  info.damaged = !info.unreadable.empty() && !entry.is_ir() && !entry.has(kEntryScrambled);
  if (!entry.is_code() && !entry.is_ir()) {
    info.form = EntryForm::kUnknown;
  } else if (entry.kind == kEntryTileIr) {
    info.form = EntryForm::kTileIr;
    info.toolkit = Version(entry.version.major_part() >> 8, entry.version.major_part() & 0xFF);
  }
  return info;
}

std::string stored_ptxas_options(const EntryHeader& entry, const Region& header, Buffer& buffer) {
  if (entry.kind != kEntryPtx || entry.options_offset == 0) return {};
  const Bytes bytes = header.read_all("the header of a PTX entry", buffer);
  const std::string_view text =
      bytes.slice(bytes.u32(entry.options_offset), bytes.u32(entry.options_offset + 4)).text();
  return std::string(trim(text.substr(0, text.find('\0'))));
}

Payload payload_of_entry(const EntryHeader& entry, const Region& padded) {
  if (!entry.compressed()) return {padded, Payload::Codec::kStored, padded.size()};
  return {padded.slice(0, entry.compressed_size, "a compressed image"),
          entry.has(kEntryZstd) ? Payload::Codec::kZstd : Payload::Codec::kLz4, entry.unpacked_size};
}

/// A header in the table of a concatenated entry states no size. It ends after its name and its options.
std::uint64_t size_of_listed_header(const Bytes& header) {
  std::uint64_t end = kUsualEntryHeader;
  const auto pass_text = [&](std::uint64_t record) {
    end = std::max(end, std::uint64_t{header.u32(record)} + header.u32(record + 4) + 1);
  };
  pass_text(0x20);
  if (const std::uint32_t options = header.u32(0x14); options != 0) pass_text(options);
  return (end + 7) / 8 * 8;
}

/// `nvcc --concat` compresses several images as one. Its header holds {count, size} and then a header for each, in
/// which the field for the header's size is the image's offset.
void read_concatenated(const EntryHeader& outer, const Region& header, const Payload& whole, Placement placement,
                       const Reading& reading, std::vector<Image>& images) {
  constexpr std::string_view kWhat = "the table of a concatenated entry";
  Buffer buffer;
  Buffer options_buffer;
  const Bytes table = header.read_all(kWhat, buffer).from(outer.options_offset);
  if (table.u32(0) == 0) fail("damaged: {} is empty", kWhat);
  std::uint64_t at = 8;
  for (std::uint32_t left = table.u32(0); left > 0; --left) {
    const Bytes listed = table.slice(at, size_of_listed_header(table.from(at)));
    const EntryHeader entry(listed);
    require_within("a concatenated image", entry.size, entry.padded_size, whole.size);
    Payload payload = whole;
    payload.part = Payload::Part{entry.size, entry.padded_size};
    payload.ptxas_options = stored_ptxas_options(entry, Region::borrowing(listed.text()), options_buffer);
    ImageInfo info = describe_entry(entry, placement);
    info.zstd = outer.has(kEntryZstd);
    if (info.form == EntryForm::kPlain) info.form = EntryForm::kConcatenated;
    images.push_back(image_of(std::move(info), std::move(payload), reading.budget));
    reading.budget->require(limit::kImagesInContainer, images.size());
    at += listed.size();
  }
  if (at != table.u32(4)) fail("damaged: {} takes {} bytes instead of {}", kWhat, at, table.u32(4));
}

std::vector<Image> read_entries(const Region& entries, Placement placement, const Reading& reading) {
  constexpr std::string_view kWhat = "a fat binary entry";
  std::vector<Image> images;
  Buffer buffer;
  for (std::uint64_t at = 0; at < entries.size();) {
    const EntryHeader entry(entries.read(at, std::min(kUsualEntryHeader, entries.size() - at), kWhat, buffer));
    if (entry.size < kSmallestEntryHeader) fail("damaged: {} has a header of {} bytes", kWhat, entry.size);
    const Region header = entries.slice(at, entry.size, kWhat);
    Payload payload = payload_of_entry(entry, entries.slice(at + entry.size, entry.padded_size, kWhat));
    payload.ptxas_options = stored_ptxas_options(entry, header, buffer);
    payload.registered = placement == Placement::kRegistered;
    if (entry.kind == kEntryConcatenated && entry.compressed() && !entry.has(kEntryScrambled)) {
      read_concatenated(entry, header, payload, placement, reading, images);
    } else {
      images.push_back(image_of(describe_entry(entry, placement), std::move(payload), reading.budget));
    }
    reading.budget->require(limit::kImagesInContainer, images.size());
    at += entry.size + entry.padded_size;
  }
  return images;
}

Container read_container(const Region& region, std::uint64_t at, Placement placement, const Reading& reading) {
  Buffer buffer;
  const Bytes header = region.read(at, kContainerHeaderSize, "a fat binary header", buffer);
  if (!header.text().starts_with(kFatbinMagic)) fail("damaged: no fat binary starts at offset {}", at);
  if (!header.text().starts_with(kContainerStart)) {
    fail("fat binary version {} with a header of {} bytes is unknown", header.u16(4), header.u16(6));
  }
  reading.budget->spend_entries(1);
  const Region entries = region.slice(at + kContainerHeaderSize, header.u64(8), "a fat binary");
  return {region.position() + at, kContainerHeaderSize + entries.size(), placement,
          read_entries(entries, placement, reading)};
}

std::uint64_t skip_zero_padding(const Region& region, std::uint64_t at) {
  Buffer buffer;
  constexpr std::uint64_t kLargestStep = 256 << 10;
  for (std::uint64_t step = 256; at < region.size(); step = std::min(2 * step, kLargestStep)) {
    const Bytes bytes = region.read(at, std::min(step, region.size() - at), "padding", buffer);
    const std::size_t zeros = bytes.text().find_first_not_of('\0');
    if (zeros != std::string_view::npos) return at + zeros;
    at += bytes.size();
  }
  return at;
}

// Programs that write or parse containers hold the first eight bytes as a constant, with no entry behind them.
bool entry_follows(const Region& region, std::uint64_t container) {
  constexpr std::uint16_t kEntryVersion = 0x0101;
  if (region.size() - container < kContainerHeaderSize + 4) return false;
  Buffer buffer;
  const Bytes headers = region.read(container, kContainerHeaderSize + 4, "a fat binary entry", buffer);
  return headers.u16(kContainerHeaderSize + 2) == kEntryVersion;
}

}  // namespace

std::vector<Container> read_containers(const Region& region, Placement placement, const Reading& reading) {
  std::vector<Container> containers;
  for (std::uint64_t at = skip_zero_padding(region, 0); at < region.size();) {
    containers.push_back(read_container(region, at, placement, reading));
    at = skip_zero_padding(region, at + containers.back().size);
  }
  return containers;
}

std::vector<Container> search_containers(const Region& region, Placement placement, const Reading& reading,
                                         std::vector<std::string>& damage) {
  constexpr std::size_t kMostDamaged = 16;
  std::vector<Container> containers;
  RegionSearch search(region);
  std::uint64_t from = 0;
  while (const auto at = search.find(kContainerStart, from)) {
    from = *at + kContainerStart.size();
    if (!entry_follows(region, *at)) continue;
    try {
      containers.push_back(read_container(region, *at, placement, reading));
      from = *at + containers.back().size;
    } catch (const Error& error) {
      reading.budget->require_within_limits();
      if (damage.size() == kMostDamaged) throw;
      damage.emplace_back(error.what());
    }
  }
  return containers;
}

void add_modules(const std::string& file, std::vector<Container> containers, Input& input) {
  for (Container& container : containers) {
    if (container.images.empty()) continue;
    input.modules.push_back({.file = file,
                             .images = std::move(container.images),
                             .lists_all_images = container.lists_all_images,
                             .loaded_on_demand = container.placement == Placement::kStray});
  }
}

}  // namespace launchcheck
