#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace launchcheck {

/// Writes JSON piece by piece, so that a report on 150,000 kernels is never held as a tree.
class JsonWriter {
 public:
  JsonWriter& open_object() { return open('{'); }
  JsonWriter& close_object() { return close('}'); }
  JsonWriter& open_array() { return open('['); }
  JsonWriter& close_array() { return close(']'); }
  /// Opens the top object, with the "format" field that every document has.
  JsonWriter& open_document() { return open_object().field("format", 1); }
  JsonWriter& close_document();
  JsonWriter& key(std::string_view name);
  /// Starts the next element on a line of its own.
  JsonWriter& new_line();

  JsonWriter& value(std::string_view text);
  JsonWriter& value(const char* text) { return value(std::string_view(text)); }
  JsonWriter& value(const std::string& text) { return value(std::string_view(text)); }
  JsonWriter& value(bool truth) { return literal(truth ? "true" : "false"); }
  JsonWriter& value(double number);
  JsonWriter& value(std::integral auto number) { return literal(std::to_string(number)); }
  JsonWriter& value(std::nullopt_t /*none*/) { return literal("null"); }
  template <typename Value>
  JsonWriter& value(const std::optional<Value>& maybe) {
    return maybe ? value(*maybe) : value(std::nullopt);
  }
  /// A size or a version.
  template <typename Value>
  requires requires(Value v) { v.text(); }
  JsonWriter& value(const Value& thing) { return value(thing.text()); }
  /// A capability or a target.
  template <typename Value>
  requires requires(Value v) { v.name(); }
  JsonWriter& value(const Value& thing) { return value(thing.name()); }
  template <typename Value>
  JsonWriter& value(const std::vector<Value>& list) {
    open_array();
    for (const auto& element : list) value(element);
    return close_array();
  }

  template <typename Value>
  JsonWriter& field(std::string_view name, const Value& content) {
    return key(name).value(content);
  }
  /// An empty text is written as null.
  JsonWriter& text_or_null(std::string_view name, std::string_view text) {
    return text.empty() ? field(name, std::nullopt) : field(name, text);
  }
  /// Elements that another writer made.
  JsonWriter& literal(std::string_view json);

  /// What was written since the last call.
  std::string take();

 private:
  JsonWriter& open(char bracket);
  JsonWriter& close(char bracket);
  void separate();

  std::string text_;
  bool after_element_ = false;
};

}  // namespace launchcheck
