// Prints the parameters of each function in CUDA's headers, in the form that src/guest/abi/signature.hpp includes.

#include <cstdio>

#include "guest/abi/signature.hpp"

namespace {

void print_declaration(const char* name, const launchcheck::abi::Parameters& parameters) {
  std::printf("template <> inline constexpr launchcheck::abi::Parameters launchcheck::abi::kDeclared<\"%s\">{{", name);
  for (const std::size_t size : parameters.sizes) std::printf("%zu,", size);
  std::printf("}, %zu, true};\n", parameters.count);
}

}  // namespace

int main() {
  std::printf("inline constexpr int kDeclaredRuntime = %d;\n", CUDART_VERSION);
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name.
#define DECLARED(name) print_declaration(#name, launchcheck::abi::parameters_of(decltype(&name){}));
#include "cuda_functions.inc"
}
