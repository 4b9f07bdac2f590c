#pragma once

// JSON from strangers. A member that is missing or of another type reads as empty.

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "read/text/decode.hpp"

namespace launchcheck {

using Json = nlohmann::json;

inline Json parse_json(std::string_view text) {
  require_shallow_json(text);
  Json document = Json::parse(text, nullptr, false);
  if (document.is_discarded()) fail("is cut short or is not valid JSON");
  return document;
}

inline std::string text_in(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

inline const Json& list_in(const Json& object, const char* key) {
  static const Json kNone = Json::array();
  const auto found = object.find(key);
  return found != object.end() && found->is_array() ? *found : kNone;
}

inline std::vector<std::string> texts_in(const Json& object, const char* key) {
  std::vector<std::string> texts;
  for (const Json& element : list_in(object, key)) {
    if (element.is_string()) texts.push_back(element.get<std::string>());
  }
  return texts;
}

}  // namespace launchcheck
