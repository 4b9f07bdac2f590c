#include "read/single_file.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "read/binary/archive.hpp"
#include "read/binary/cubin.hpp"
#include "read/binary/fatbin.hpp"
#include "read/binary/payload.hpp"
#include "read/binary/pe.hpp"
#include "read/text/baseline.hpp"
#include "read/text/build_log.hpp"
#include "read/text/decode.hpp"
#include "read/text/ptx.hpp"

namespace launchcheck {
namespace {

/// A cubin or PTX file has no header apart from itself, so it is read once here to describe it.
Module bare_module(const std::string& name, ImageInfo info, const Region& code, const Reading& reading) {
  return {.file = name,
          .images = {image_of(std::move(info), {code, Payload::Codec::kStored, code.size()}, reading.budget)}};
}

/// False if `region` is neither an ELF file nor a fat binary.
bool read_object(const std::string& name, const Region& region, Input& input, const Reading& reading) {
  if (region.starts_with(kFatbinMagic)) {
    add_modules(name, read_containers(region, Placement::kUnknown, reading), input);
    return true;
  }
  if (!region.starts_with(ElfFile::kMagic)) return false;
  const ElfFile elf(region);
  if (elf.header().is_cubin) {
    input.modules.push_back(bare_module(name, read_cubin(elf).info, region, reading));
  } else {
    read_host_binary(name, elf, input, reading);
  }
  return true;
}

void read_static_library(const std::string& name, const Region& region, Input& input, const Reading& reading) {
  std::vector<std::string> foreign;
  for_each_member(name, region, *reading.budget, [&](const std::string& member, const Region& content) {
    if (read_object(formatted("{}({})", name, member), content, input, reading)) return;
    foreign.push_back(member);
    input.incomplete |= RegionSearch(content).find(kFatbinMagic, 0).has_value();
  });
  if (foreign.empty()) return;
  input.warnings.push_back(formatted("{}: members that are neither ELF files nor fat binaries were not read: {}", name,
                                     list_in_words(foreign, 3)));
}

/// Empty if `region` is in none of the binary formats.
std::optional<Input> read_binary(const std::string& name, const Region& region, const Reading& reading) {
  Input input;
  if (region.starts_with(kArchiveMagic) || region.starts_with(kThinArchiveMagic)) {
    read_static_library(name, region, input, reading);
  } else if (is_windows_binary(region)) {
    read_windows_binary(name, region, input, reading);
  } else if (!read_object(name, region, input, reading)) {
    return std::nullopt;
  }
  return input;
}

[[noreturn]] void fail_as_foreign(const Region& region) {
  static constexpr std::pair<std::string_view, std::string_view> kKnownFormats[] = {
      {"MZ", "a Windows program or library whose PE header is cut off or damaged"},
      {"\xCF\xFA\xED\xFE", "a macOS program or library, which launchcheck does not read"},
      {kSevenZipMagic, "compressed with 7-Zip; unpack it first"},
      {"BC\xC0\xDE", "LLVM bitcode, which has no machine code until it is linked"},
  };
  for (const auto& [magic, description] : kKnownFormats) {
    if (region.starts_with(magic)) fail("is {}", description);
  }
  fail("is not an executable, library, object file, fat binary, cubin, PTX or build log");
}

std::string text_of(const Region& region) {
  const std::string start = start_of(region);
  if (region.size() > kTellingBytes && !contains(start, ".version") && !decode_text(start)) fail_as_foreign(region);
  limit::kTextSize.require(region.size());
  Buffer buffer;
  const std::string_view bytes = region.read_all("the text", buffer).text();
  // PTX that was cut out of a binary ends in NULs.
  auto text = decode_text(is_ptx(bytes) ? bytes.substr(0, bytes.find_last_not_of('\0') + 1) : bytes);
  if (!text) fail_as_foreign(region);
  if (trim(*text).empty()) fail("is empty but for white space");
  return std::move(*text);
}

/// Keeps the text in memory only where it differs from the file.
Input read_ptx_file(const std::string& name, const Region& region, std::string text, const Reading& reading) {
  ImageInfo info = read_ptx(text).info;
  Buffer buffer;
  const bool same = text.size() == region.size() && region.read_all("the text", buffer).text() == text;
  return {.modules = {bare_module(name, std::move(info), same ? region : Region::owning(std::move(text)), reading)}};
}

/// Windows import libraries and archives of bitcode are common, and worth a warning only if they hold device code.
bool archive_is_of_interest(const Region& region) {
  return RegionSearch(region).find(ElfFile::kMagic, 0) || RegionSearch(region).find(kFatbinMagic, 0);
}

}  // namespace

std::string start_of(const Region& region, std::uint64_t most) {
  Buffer buffer;
  return std::string(region.read(0, std::min(region.size(), most), "the first bytes", buffer).text());
}

Input read_device_code(const std::string& name, const Region& region, Location location, const Reading& reading) {
  if (location == Location::kInArchive && region.starts_with(kThinArchiveMagic)) {
    fail("is a thin archive, which only names files outside the archive that holds it; they are not opened");
  }
  if (region.starts_with(kArchiveMagic) && !archive_is_of_interest(region)) return {};
  if (auto binary = read_binary(name, region, reading)) return std::move(*binary);
  const std::string_view path = std::string_view(name).substr(0, name.find_last_not_of(')') + 1);
  if (region.starts_with(kDosMagic)) {
    if (is_named_as_library(path)) fail_as_foreign(region);
    return {};
  }
  std::string text = text_of(region);
  if (!is_ptx(text)) fail("is cut short, or is not PTX: it does not start with `.version`");
  return read_ptx_file(name, region, std::move(text), reading);
}

Input read_named_file(const std::string& name, const Region& region, const Reading& reading) {
  if (auto binary = in_context(name, [&] { return read_binary(name, region, reading); })) return std::move(*binary);
  std::string text = in_context(name, [&] { return text_of(region); });
  if (is_ptx(text)) return in_context(name, [&] { return read_ptx_file(name, region, std::move(text), reading); });
  if (auto baseline = read_baseline(name, text)) return std::move(*baseline);
  if (auto log = read_build_log(name, text)) {
    log->is_log = true;
    return std::move(*log);
  }
  fail("{}: is text, but holds neither PTX nor the output of ptxas -v, nvlink -v or cuobjdump -res-usage", name);
}

}  // namespace launchcheck
