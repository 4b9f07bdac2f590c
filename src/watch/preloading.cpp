#include <gelf.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/text.hpp"
#include "locate/symbol_file.hpp"
#include "toolkit/locate.hpp"
#include "watch/setup.hpp"

namespace launchcheck {
namespace {

bool names_a_loader(Elf* elf) {
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf, i, &segment) != nullptr; ++i) {
    if (segment.p_type == PT_INTERP) return true;
  }
  return false;
}

/// The cases in which ld.so(8) is in secure-execution mode.
bool gains_privileges(const std::string& path) {
  struct stat file {};
  if (stat(path.c_str(), &file) != 0) return false;
  return ((file.st_mode & S_ISUID) != 0 && file.st_uid != getuid()) ||
         ((file.st_mode & S_ISGID) != 0 && file.st_gid != getgid()) ||
         (getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0);
}

}  // namespace

std::string why_not_preloaded(const std::string& program) {
  const std::string path = contains(program, "/") ? program : find_on_path(program);
  if (gains_privileges(path))
    return "it is set-user-ID or has other privileges; give launchcheck the same, as in `sudo launchcheck run -- "
           "./app`";
  const SymbolFile file = open_symbol_file(path);
  if (!file) return {};
  if (!names_a_loader(file.get())) return "it is linked statically; link it without `-static`";
  return gelf_getclass(file.get()) == ELFCLASS32 ? "it is a 32-bit program" : "";
}

}  // namespace launchcheck
