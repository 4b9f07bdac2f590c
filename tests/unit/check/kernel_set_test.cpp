#include "check/kernel_set.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "model/check.hpp"
#include "read/demangle.hpp"

namespace launchcheck {
namespace {

using testing::ElementsAre;

/// Notes that it was unpacked.
class WatchedImage : public ImageSource {
 public:
  WatchedImage(KernelEntry kernel, std::vector<int>& loaded) : kernel_(std::move(kernel)), loaded_(loaded) {}

  ImageContent load(const ImageInfo& header) const override {
    loaded_.push_back(header.target.value_or(CodeTarget{}).capability.sm);
    return {header, {kernel_}};
  }
  std::string code() const override { return {}; }

 private:
  KernelEntry kernel_;
  std::vector<int>& loaded_;
};

/// A library too large to be read whole, whose one kernel has a body from `first_with_body` on.
class LargeLibrary : public testing::Test {
 protected:
  bool is_compiled_out_on_turing(const std::string& symbol, int first_with_body) {
    std::vector<Input> inputs{{.modules = {{.file = "library"}}}};
    for (const int sm : {75, 80, 90}) {
      const KernelEntry kernel{symbol, {.regs = 8, .empty_body = sm < first_with_body}};
      inputs[0].modules[0].images.push_back(
          {{.target = CodeTarget{{sm}}}, 10 << 20, std::make_shared<WatchedImage>(kernel, loaded)});
    }
    const Verdict verdict = check({.gpu = generic_gpu({75}), .kernel = KernelSet(inputs, {{75}}).find("").at(0)});
    return !verdict.findings.empty() && verdict.findings.front().rule == Rule::kCompiledOut;
  }

  std::vector<int> loaded;
};

TEST_F(LargeLibrary, ABodyNeedsNoOtherImage) {
  EXPECT_FALSE(is_compiled_out_on_turing("scale", 75));
  EXPECT_THAT(loaded, ElementsAre(75));
}

TEST_F(LargeLibrary, AnEmptyBodyIsLookedForInTheNewestImageFirst) {
  EXPECT_TRUE(is_compiled_out_on_turing("scale", 80));
  EXPECT_THAT(loaded, ElementsAre(75, 90));
}

TEST_F(LargeLibrary, AKernelThatIsAlwaysEmptyIsNoFinding) {
  EXPECT_FALSE(is_compiled_out_on_turing("scale", 999));
  EXPECT_THAT(loaded, ElementsAre(75, 90, 80));
}

TEST_F(LargeLibrary, CubsEmptyKernelCostsNothing) {
  EXPECT_FALSE(is_compiled_out_on_turing("_ZN3cub11EmptyKernelIvEEvv", 999));
  EXPECT_THAT(loaded, ElementsAre(75));
}

TEST(PatternIndex, KeepsEveryKernelThatFitsAndFewOthers) {
  const std::vector<std::string> symbols{"_Z4blurPfi",      "_Z9blur_fastPfi",     "_ZN2ns4blurILi3EfEEvPT0_i",
                                         "_Z5scaleIdEvPT_", "_ZN2ns5inner3sumEPi", "b"};
  const std::vector<std::pair<std::string, std::vector<std::size_t>>> patterns{
      {"blur", {0, 1, 2}},
      {"blur_f", {1}},
      {"v", {2, 3}},
      {"blur<3, float>", {2}},
      {"blur(float*, int)", {0}},
      {"Z5sc", {3}},
      {"ns::*m", {4}},
      {"bl?r*fast", {1}},
      {"*s[cd]ale*", {3}},
      {"sum " + name_tag(demangle(symbols[4])), {4}},
      {"absent", {}}};
  std::vector<std::string> texts{"*"};
  for (const auto& [text, kernels] : patterns) texts.push_back(text);
  PatternIndex index(texts);
  for (const std::string& symbol : symbols) index.add_kernel(symbol, demangle(symbol));
  for (const auto& [text, kernels] : patterns) {
    EXPECT_EQ(index.candidates(text), kernels) << text;
    for (std::size_t i = 0; i < symbols.size(); ++i) {
      const bool fits = name_fit(text, symbols[i], demangle(symbols[i])) != NameFit::kNone;
      EXPECT_EQ(fits, std::ranges::count(kernels, i) > 0) << text << " on " << symbols[i];
    }
  }
  EXPECT_EQ(index.candidates("*"), std::nullopt);
  EXPECT_EQ(index.candidates("unexpected"), std::nullopt);
}

}  // namespace
}  // namespace launchcheck
