#pragma once

#include <fstream>
#include <iterator>
#include <string>

#include "base/error.hpp"
#include "read/text/build_log.hpp"
#include "read/text/decode.hpp"

namespace launchcheck {

inline std::string log_fixture(const std::string& name) {
  std::ifstream file(LAUNCHCHECK_TEST_DATA "/logs/" + name, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

inline std::string image_summary(const ImageContent& image) {
  const auto shown = [](std::optional<std::int64_t> count) { return count ? std::to_string(*count) : "?"; };
  std::string text = image.info.target ? image.info.target->name() : "none";
  if (image.info.unlinked) text += " unlinked";
  if (image.info.debug) text += " debug";
  for (const auto& [symbol, needs, parameters, calls] : image.kernels) {
    text += formatted(" {}={}/{}/{}", symbol, shown(needs.regs), shown(needs.static_smem), shown(needs.stack));
    if (needs.barriers > 0) text += ",bar" + shown(needs.barriers);
    if (needs.spills) text += ",spill" + shown(needs.spill_bytes);
    if (needs.params) text += ",params" + shown(needs.params);
    if (needs.reg_cap) text += ",cap" + shown(needs.reg_cap);
    if (needs.recursive) text += ",recursive";
  }
  return text;
}

/// "{sm_80 blur=32/4096/128; sm_90 ...}" for each module, with registers/shared memory/stack, then the warnings.
/// A module that lists all of its images is in square brackets.
inline std::string log_summary(std::string_view bytes) {
  try {
    const auto input = read_build_log("b.log", decode_text(bytes).value_or(""));
    if (!input) return "not a log";
    std::string text;
    for (const Module& module : input->modules) {
      text += module.lists_all_images ? "[" : "{";
      for (const Image& image : module.images) {
        text += (&image == module.images.data() ? "" : "; ") + image_summary(image.load());
      }
      text += module.lists_all_images ? "]" : "}";
    }
    for (const auto& warning : input->warnings) text += " ! " + warning;
    return text;
  } catch (const Error& error) {
    return formatted("error: {}", error.what());
  }
}

}  // namespace launchcheck
