#include "read/demangle.hpp"

#include <gtest/gtest.h>

#include <array>

namespace launchcheck {
namespace {

TEST(Demangle, GivesTheSignatureAndTheName) {
  const std::array<const char*, 3> cases[] = {
      {"_Z4blurPfi", "blur(float*, int)", "blur"},
      {"_ZN2ns4blurILi3EfEEvPT0_i", "void ns::blur<3, float>(float*, int)", "ns::blur"},
      {"_ZN12_GLOBAL__N_11kEv", "(anonymous namespace)::k()", "(anonymous namespace)::k"},
      {"_Z1kILi1EENSt9enable_ifIXltT_Li4EEvE4typeEv", "std::enable_if<(1)<(4), void>::type k<1>()", "k"},
      {"__nv_static_21__6676eec1_4_k_cu_main__Z2stPf", "st(float*)", "st"},
      {"__nv_static_99_x", "__nv_static_99_x", "__nv_static_99_x"},
      {"f", "f", "f"},
      {"_Z9cut", "_Z9cut", "_Z9cut"},
  };
  for (const auto& [symbol, signature, name] : cases) {
    EXPECT_EQ(demangle(symbol), signature);
    EXPECT_EQ(function_name(signature), name);
  }
}

TEST(Demangle, TakesNamesAsLongAsThoseOfTemplateLibraries) {
  const std::string name(3000, 'k');
  EXPECT_EQ(demangle("_Z3000" + name + "v"), name + "()");
}

TEST(Demangle, LeavesANameThatExplodesOrNestsTooDeeply) {
  std::string doubling = "_Z1f1aIiiE";
  for (const char previous : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
    doubling += std::string("S_IS") + previous + "_S" + previous + "_E";
  }
  EXPECT_TRUE(demangle(doubling.substr(0, 20)).starts_with("f(a<int, int>, a<a<int, int>, a<int, int> >"));
  std::string in_a_pack = "_Z1fDp1bI1aIiiE";
  for (const char previous : std::string_view("123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
    in_a_pack += std::string("S0_IS") + previous + "_S" + previous + "_E";
  }
  for (const std::string& symbol : {doubling, in_a_pack + "E", "_Z1f" + std::string(16000, 'P') + "i"}) {
    EXPECT_EQ(demangle(symbol), symbol);
  }
}

}  // namespace
}  // namespace launchcheck
