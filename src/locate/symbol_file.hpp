#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

struct Elf;

namespace launchcheck {

struct FunctionSymbol {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  const char* name = nullptr;  ///< lives as long as its file
};

struct ElfCloser {
  void operator()(Elf* elf) const;
};
using SymbolFile = std::unique_ptr<Elf, ElfCloser>;

/// Null unless `path` is a readable ELF file. The file is mapped, and holds no descriptor.
SymbolFile open_symbol_file(const std::string& path);
/// The local file to which the debug information of `elf`, found at `path`, was moved; or null.
SymbolFile open_separate_debug_file(Elf* elf, const std::string& path);
/// From the static and the dynamic symbol table, unsorted.
void add_function_symbols(Elf* elf, std::vector<FunctionSymbol>& symbols);
/// Those of the dynamic table alone, which in a large library is far the smaller, by address. `elf` may be null.
std::vector<FunctionSymbol> exported_functions(Elf* elf);

}  // namespace launchcheck
