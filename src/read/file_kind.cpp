#include "read/file_kind.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/glob.hpp"
#include "base/text.hpp"
#include "read/archive/reader.hpp"
#include "read/binary/archive.hpp"
#include "read/binary/elf.hpp"
#include "read/binary/fatbin.hpp"
#include "read/binary/pe.hpp"
#include "read/text/decode.hpp"
#include "read/text/ptx.hpp"

namespace launchcheck {
namespace {

/// `start` may end within a character or a comment.
bool starts_like_ptx(std::string_view start) {
  try {
    if (is_ptx(start)) return true;
    if (!start.starts_with("\xEF\xBB\xBF") && !start.starts_with("\xFF\xFE") && !start.starts_with("\xFE\xFF"))
      return false;
    return is_ptx(decode_text(start).value_or(""));
  } catch (const Error&) {
    return false;
  }
}

bool has_extension(std::string_view name, std::initializer_list<std::string_view> extensions) {
  return std::ranges::any_of(extensions, [&](std::string_view extension) { return name.ends_with(extension); });
}

}  // namespace

bool is_named_as_code(std::string_view name) {
  return has_extension(name, {".cubin", ".fatbin", ".ptx", ".whl", ".conda"});
}

bool is_named_as_package(std::string_view name) {
  // Python's own tests hold archives that are damaged on purpose.
  return !any_glob_matches("*python[23]*/test/*|*Lib/test/*", name) &&
         (contains(name.substr(name.rfind('/') + 1), ".tar.") ||
          has_extension(name, {".whl", ".zip", ".egg", ".conda", ".tar", ".tgz"}));
}

bool is_named_as_library(std::string_view name) {
  return has_extension(name.substr(0, name.find_last_not_of(".0123456789") + 1), {".so", ".dll", ".pyd"});
}

bool starts_like_archive(std::string_view start) {
  return starts_like_zip(start) || starts_compressed(start) || starts_like_tar(start);
}

FileKind kind_of_file(std::string_view name, std::string_view start) {
  const bool is_macos_sidecar = start.starts_with(std::string_view("\0\5\26\7", 4));
  const bool is_big_endian_elf = start.starts_with("\177ELF\1\2") || start.starts_with("\177ELF\2\2");
  if (is_macos_sidecar || is_big_endian_elf) return FileKind::kOther;
  for (const std::string_view magic : {ElfFile::kMagic, kFatbinMagic, kArchiveMagic, kThinArchiveMagic, kDosMagic}) {
    if (start.starts_with(magic)) return FileKind::kCode;
  }
  if (starts_like_archive(start)) return FileKind::kArchive;
  if (start.starts_with(kSevenZipMagic)) return FileKind::kSevenZip;
  // A library's name may also be that of a linker script, but a full disk or a crash leaves nothing, or zeros.
  const bool is_blank = start.substr(0, ElfFile::kMagic.size()).find_first_not_of('\0') == start.npos;
  const bool is_named_as_stream = has_extension(name, {".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst", ".tgz"});
  if (is_blank &&
      (is_named_as_code(name) || is_named_as_library(name) || (is_named_as_stream && is_named_as_package(name))))
    fail("is empty, or starts with zeros");
  if (name.ends_with(".ptx") || starts_like_ptx(start)) return FileKind::kCode;
  if (is_named_as_code(name)) fail("damaged: it does not start as its name says it should");
  return FileKind::kOther;
}

}  // namespace launchcheck
