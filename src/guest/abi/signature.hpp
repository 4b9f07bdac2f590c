#pragma once

// Holds our functions against CUDA's declarations. The guests build with no toolkit, so nothing is checked then; a
// build with the tests defines LAUNCHCHECK_CUDA_DECLARATIONS, and there a wrong signature does not compile.

#include <algorithm>
#include <array>
#include <string_view>
#include <type_traits>

namespace launchcheck::abi {

/// A function's name, as a template argument.
template <std::size_t Size>
struct Name {
  char letters[Size] = {};

  constexpr Name(const char (&text)[Size]) { std::copy_n(text, Size, letters); }
  constexpr std::string_view text() const { return {letters, Size - 1}; }
};

/// What a calling convention cares about: the size of each parameter, in order.
struct Parameters {
  std::array<std::size_t, 20> sizes{};
  std::size_t count = 0;
  bool is_known = false;
};

template <typename Result, typename... Args>
constexpr Parameters parameters_of(Result (*)(Args...)) {
  return {{sizeof(Args)...}, sizeof...(Args), true};  // NOLINT(bugprone-sizeof-expression)
}

/// Unknown for a function that the headers at hand do not declare.
template <Name Function>
inline constexpr Parameters kDeclared{};

/// An emulated function may leave out the last parameters, which it never reads.
constexpr bool can_emulate(const Parameters& ours, const Parameters& theirs) {
  return !theirs.is_known || (ours.count <= theirs.count &&
                              std::equal(ours.sizes.begin(), ours.sizes.begin() + ours.count, theirs.sizes.begin()));
}

/// A hook passes every argument on, and may take a whole word for a narrower one.
constexpr bool can_pass_on(const Parameters& ours, const Parameters& theirs) {
  const auto holds = [](std::size_t our, std::size_t their) { return our == their || (our == 8 && their < 8); };
  return !theirs.is_known || std::equal(ours.sizes.begin(), ours.sizes.end(), theirs.sizes.begin(), holds);
}

}  // namespace launchcheck::abi

#ifdef LAUNCHCHECK_CUDA_DECLARATIONS
#include LAUNCHCHECK_CUDA_DECLARATIONS
#else
/// The CUDART_VERSION of those declarations.
inline constexpr int kDeclaredRuntime = 0;
#endif
