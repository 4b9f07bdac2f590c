#include "report/page.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "base/format.hpp"

namespace launchcheck {
namespace {

/// With the page's own code, that stays under 5 MB.
constexpr std::size_t kMostPageDataBytes = 4'800'000;
/// More verdicts than this never fit.
constexpr std::size_t kLongestPageList = 16'000;

constexpr char kPageBody[] =
#include "embedded/page.html.inc"
    ;
constexpr char kPageStyle[] =
#include "embedded/page.css.inc"
    ;
constexpr const char* kPageScripts[] = {
#include "embedded/widgets.js.inc"
    ,
#include "embedded/calculator.js.inc"
    ,
#include "embedded/verdicts.js.inc"
    ,
#include "embedded/compat.js.inc"
    ,
#include "embedded/sweep.js.inc"
    ,
#include "embedded/reports.js.inc"
};

/// With no `<` left, nothing in the data can end its element.
std::string page_data_element(std::string_view id, std::string_view json) {
  std::string element = formatted("<script type=\"application/json\" id=\"{}\">", id);
  for (auto at = json.find('<'); at != std::string_view::npos; at = json.find('<')) {
    element.append(json.substr(0, at)).append("\\u003c");
    json.remove_prefix(at + 1);
  }
  return element.append(json).append("</script>\n");
}

std::string page_data(std::string_view command, const std::function<void(Output&, PageExcerpt&)>& write_json) {
  const TemporaryFolder folder;
  for (std::size_t longest = kLongestPageList;;) {
    PageExcerpt excerpt(longest);
    Output scratch(folder.path("report.json"));
    write_json(scratch, excerpt);
    scratch.finish();
    std::string data = page_data_element("report-data", read_file(folder.path("report.json"))) +
                       page_data_element("model-data", page_model(command, excerpt.verdicts(), excerpt.left_out()));
    if (data.size() <= kMostPageDataBytes || longest <= 1) return data;
    longest = std::max<std::size_t>(1, longest * kMostPageDataBytes / data.size() * 9 / 10);
  }
}

}  // namespace

void write_page(Output& output, std::string_view command,
                const std::function<void(Output&, PageExcerpt&)>& write_json) {
  const std::string data = page_data(command, write_json);
  // Taken from the data, so that equal reports give equal files.
  const std::size_t nonce = std::hash<std::string>()(data);

  output.write(formatted(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}';
  base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>launchcheck {1}</title>
<style nonce="{0}">{2}</style>
{3})",
                         nonce, command, kPageStyle, kPageBody));
  output.write(data);
  output.write(formatted("<script nonce=\"{}\">\n\"use strict\";\n", nonce));
  for (const char* script : kPageScripts) output.write(script);
  output.write("</script>\n</html>\n");
}

}  // namespace launchcheck
