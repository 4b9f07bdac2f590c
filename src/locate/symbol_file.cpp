#include "locate/symbol_file.hpp"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>

#include "base/format.hpp"
#include "files/guard.hpp"

namespace launchcheck {
namespace {

constexpr const char* kSystemDebugFolder = "/usr/lib/debug";

/// libdw has a function for this, but it would link in its decompressors and its client for debug servers.
std::string build_id_of(Elf* elf) {
  for (Elf_Scn* section = elf_nextscn(elf, nullptr); section; section = elf_nextscn(elf, section)) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_NOTE) continue;
    Elf_Data* notes = elf_getdata(section, nullptr);
    GElf_Nhdr note;
    std::size_t owner = 0;
    std::size_t content = 0;
    for (std::size_t next = 0; (next = gelf_getnote(notes, next, &note, &owner, &content)) != 0;) {
      const auto* bytes = static_cast<const unsigned char*>(notes->d_buf);
      if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != 4 || std::memcmp(bytes + owner, "GNU", 4) != 0) continue;
      std::string hex;
      for (std::size_t i = 0; i < note.n_descsz; ++i) hex += formatted("{:02x}", bytes[content + i]);
      return hex;
    }
  }
  return "";
}

bool has_checksum(Elf* elf, GElf_Word checksum) {
  std::size_t size = 0;
  const char* bytes = elf_rawfile(elf, &size);
  return bytes && crc32_z(0, reinterpret_cast<const Bytef*>(bytes), size) == checksum;
}

void add_functions_of_table(Elf* elf, GElf_Word type, std::vector<FunctionSymbol>& symbols) {
  for (Elf_Scn* section = elf_nextscn(elf, nullptr); section; section = elf_nextscn(elf, section)) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_type != type) continue;
    Elf_Data* table = elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(table, i, &symbol); ++i) {
      if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF || symbol.st_size == 0) continue;
      const char* name = elf_strptr(elf, header.sh_link, symbol.st_name);
      if (name) symbols.push_back({symbol.st_value, symbol.st_value + symbol.st_size, name});
    }
  }
}

}  // namespace

void ElfCloser::operator()(Elf* elf) const { elf_end(elf); }

SymbolFile open_symbol_file(const std::string& path) {
  elf_version(EV_CURRENT);
  const int descriptor =
      open(as_program_sees(path).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);  // a pipe must not make us wait
  if (descriptor < 0) return nullptr;
  SymbolFile file(elf_begin(descriptor, ELF_C_READ_MMAP, nullptr));
  if (file && (elf_kind(file.get()) != ELF_K_ELF || elf_cntl(file.get(), ELF_C_FDREAD) != 0)) file.reset();
  close(descriptor);
  return file;
}

SymbolFile open_separate_debug_file(Elf* elf, const std::string& path) {
  const std::string id = build_id_of(elf);
  if (id.size() > 2) {
    const std::string by_id = formatted("{}/.build-id/{}/{}.debug", kSystemDebugFolder, id.substr(0, 2), id.substr(2));
    if (SymbolFile file = open_symbol_file(by_id)) return file;
  }
  GElf_Word checksum = 0;
  const char* link = dwelf_elf_gnu_debuglink(elf, &checksum);
  if (!link) return nullptr;
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  for (const std::string& place : {folder, folder + ".debug/", kSystemDebugFolder + folder}) {
    SymbolFile file = open_symbol_file(place + link);
    // A file left by an earlier build would give wrong lines.
    if (file && (id.empty() ? has_checksum(file.get(), checksum) : build_id_of(file.get()) == id)) return file;
  }
  return nullptr;
}

void add_function_symbols(Elf* elf, std::vector<FunctionSymbol>& symbols) {
  add_functions_of_table(elf, SHT_DYNSYM, symbols);
  add_functions_of_table(elf, SHT_SYMTAB, symbols);
}

std::vector<FunctionSymbol> exported_functions(Elf* elf) {
  std::vector<FunctionSymbol> symbols;
  add_functions_of_table(elf, SHT_DYNSYM, symbols);
  std::ranges::sort(symbols, {}, &FunctionSymbol::start);
  return symbols;
}

}  // namespace launchcheck
