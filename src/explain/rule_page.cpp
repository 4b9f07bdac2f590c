#include "base/format.hpp"
#include "base/text.hpp"
#include "explain/explain.hpp"

namespace launchcheck {

std::string_view rule_page(std::string_view name) {
  static constexpr char kManual[] =
#include "embedded/rules.md.inc"
      ;
  const std::string_view manual = kManual;
  const std::string heading = formatted("\n## {}\n", name);
  const auto at = manual.find(heading);
  if (at == manual.npos) return {};
  const auto page = manual.substr(at + heading.size());
  return trim(page.substr(0, page.find("\n## ")));
}

}  // namespace launchcheck
