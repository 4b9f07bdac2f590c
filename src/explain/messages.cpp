#include "explain/messages.hpp"

#include <algorithm>
#include <stdexcept>

#include "base/format.hpp"
#include "base/text.hpp"

namespace launchcheck {
namespace {

constexpr std::string_view kLevelNames[] = {"decisive", "error", "warning",  "number",
                                            "vague",    "guess", "harmless", "crash"};

[[noreturn]] void refuse_entry(const KnownMessage& message, std::string_view word) {
  throw std::logic_error(formatted("data/messages: `{}` makes no sense in {}", word, message.name));
}

template <typename Names>
std::ptrdiff_t position_in(const Names& names, std::string_view name, const KnownMessage& message) {
  const auto found = std::ranges::find(names, name);
  if (found == std::end(names)) refuse_entry(message, name);
  return found - std::begin(names);
}

KnownCause cause_in(std::string_view value, const KnownMessage& message) {
  const auto head = words(take_piece(value, ':'));
  KnownCause cause{.certain = head.size() > 1, .text = std::string(trim(value))};
  if (head.empty() || (cause.certain && head[1] != "certain")) refuse_entry(message, value);
  if (head[0] != "other") cause.rule = static_cast<Rule>(position_in(kRuleNames, head[0], message));
  return cause;
}

Bound bound_in(std::string_view value, const KnownMessage& message) {
  const auto parts = words(value);
  const auto number = parts.size() == 3 && (parts[1] == "<" || parts[1] == ">=") ? to_count(parts[2]) : std::nullopt;
  if (!number) refuse_entry(message, value);
  return {std::string(parts[0]), parts[1] == "<", *number};
}

/// False if the key is none that belongs to the cause or cure above it.
bool set_of_cause(KnownMessage& message, std::string_view key, const std::string& value) {
  if (message.causes.empty() && message.cures.empty()) return false;
  auto& helps = message.cures.empty() ? message.causes.back().helps : message.cures.back().helps;
  if (key == "help") return helps.push_back({value}), true;
  if (key == "run" && !helps.empty()) return helps.back().command = value, true;
  if (message.causes.empty()) return false;
  KnownCause& cause = message.causes.back();
  if (key == "only") return cause.only = bound_in(value, message), true;
  std::string* text = key == "install" ? &cause.install : key == "sign" ? &cause.sign : nullptr;
  if (key == "hint") text = &cause.hint;
  if (text != nullptr) *text = value;
  return text != nullptr;
}

void set_field(KnownMessage& message, std::string_view key, std::string value) {
  constexpr std::pair<std::string_view, std::string KnownMessage::*> kTexts[] = {
      {"message", &KnownMessage::name},      {"on_error", &KnownMessage::on_error}, {"unless", &KnownMessage::unless},
      {"not_near", &KnownMessage::not_near}, {"yields", &KnownMessage::yields},     {"asker", &KnownMessage::asker},
      {"library", &KnownMessage::library},   {"then", &KnownMessage::then}};
  constexpr std::pair<std::string_view, std::vector<std::string> KnownMessage::*> kLists[] = {
      {"pattern", &KnownMessage::patterns}, {"with", &KnownMessage::with}, {"near", &KnownMessage::near}};
  for (const auto& [name, member] : kTexts) {
    if (key == name) return void(message.*member += ((message.*member).empty() ? "" : "|") + value);
  }
  for (const auto& [name, member] : kLists) {
    if (key == name) return (message.*member).push_back(std::move(value));
  }
  if (set_of_cause(message, key, value)) return;
  if (key == "for") return message.cures.push_back({std::move(value)});
  if (key == "cause") return message.causes.push_back(cause_in(value, message));
  if (key == "level") {
    message.level = static_cast<KnownMessage::Level>(position_in(kLevelNames, value, message));
  } else if (key == "means") {
    message.means = to_count(value);
  } else if (key == "only") {
    message.only = bound_in(value, message);
  } else if (key == "everyday") {
    message.is_everyday = true;
  } else if (key != "source" && key != "sample") {
    refuse_entry(message, key);
  }
}

std::vector<KnownMessage> parse_messages(std::string_view text) {
  std::vector<KnownMessage> messages;
  while (!text.empty()) {
    std::string_view line = take_piece(text, '\n');
    if (trim(line).empty() || line.starts_with('#')) continue;
    const std::string_view key = take_piece(line, ':');
    std::string value(trim(line));
    while (text.starts_with(' ')) value.append(" ").append(trim(take_piece(text, '\n')));
    if (key == "message" || messages.empty()) messages.emplace_back();
    set_field(messages.back(), key, std::move(value));
  }
  return messages;
}

}  // namespace

std::optional<bool> Bound::holds(const Values& values) const {
  const auto found = values.find(name);
  if (found == values.end()) return std::nullopt;
  const auto value = to_count(std::string_view(found->second).substr(0, found->second.find('.')));
  return value ? std::optional((*value < number) == is_upper) : std::nullopt;
}

const std::vector<KnownMessage>& known_messages() {
  static constexpr char kEntries[] =
#include "embedded/messages.txt.inc"
      ;
  static const auto all = parse_messages(kEntries);
  return all;
}

}  // namespace launchcheck
