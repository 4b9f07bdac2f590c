#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "base/output.hpp"
#include "model/verdict.hpp"

namespace launchcheck {

/// One HTML file that shows the JSON document of `command`. `verdicts` are those of the document, in its order.
void write_page(Output& output, std::string_view command, const std::function<void(Output&)>& write_json,
                const std::vector<Verdict>& verdicts = {});

template <typename Study>
std::vector<Verdict> verdicts_in(const std::vector<Study>& studies) {
  std::vector<Verdict> verdicts;
  verdicts.reserve(studies.size());
  for (const Study& study : studies) verdicts.push_back(study.verdict);
  return verdicts;
}

}  // namespace launchcheck
