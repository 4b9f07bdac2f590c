#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/output.hpp"
#include "model/verdict.hpp"
#include "report/excerpt.hpp"

namespace launchcheck {

/// One HTML file, under 5 MB, that shows the JSON document of `command`. `write_json` passes each long list through
/// the excerpt, and is called again with a smaller one until the page is small enough.
void write_page(Output& output, std::string_view command, const std::function<void(Output&, PageExcerpt&)>& write_json);

/// The JSON that a page needs beside the report: what was left out, each verdict's short name and inputs, and for the
/// calculator the model's answers as tables.
std::string page_model(std::string_view command, const std::vector<Verdict>& verdicts,
                       const std::vector<std::string>& left_out);

}  // namespace launchcheck
