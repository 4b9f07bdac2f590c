#include "locate/operations.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "locate/python_frames.hpp"
#include "read/demangle.hpp"

namespace launchcheck {
namespace {

/// What the star stands for in the first of a role's patterns that matches; else empty.
std::string starred_part(std::string_view text, std::string_view role) {
  for (const std::string_view pattern : frame_patterns(role)) {
    const std::string_view before = pattern.substr(0, pattern.find('*'));
    const std::string_view after = pattern.substr(before.size() + 1);
    if (text.size() >= pattern.size() && text.starts_with(before) && text.ends_with(after))
      return std::string(text.substr(before.size(), text.size() - before.size() - after.size()));
  }
  return {};
}

/// "sum" for "sum_dim_IntList". An operation's own name has no word that starts with a capital.
std::string without_overload(std::string name) {
  const auto starts_type = [](char a, char b) { return a == '_' && std::isupper(static_cast<unsigned char>(b)) != 0; };
  name.erase(std::ranges::adjacent_find(name, starts_type), name.end());
  const std::string shorter = starred_part(name, "overload");
  return shorter.empty() ? name : shorter;
}

/// autograd names a derivative after its operation, in camel case: "LogSoftmaxBackward0" for "_log_softmax".
bool is_derivative_of(std::string_view derivative, std::string operation) {
  std::erase(operation, '_');
  return lower(derivative.substr(0, derivative.rfind("Backward"))) == lower(operation);
}

}  // namespace

std::string Activity::name() const {
  return !derivative.empty() || operations.empty() ? derivative : "aten::" + operations.back();
}

Operations::Frames Operations::frames_of(const std::vector<protocol::FileAddress>& stack) {
  Frames frames;
  for (const protocol::FileAddress& frame : stack) {
    const auto [entry, is_new] = libraries_.try_emplace(frame.file);
    if (is_new && has_role(frame.file, "library")) entry->second.emplace(Library{});
    if (entry->second) frames.emplace_back(&*entry, frame.offset);
  }
  return frames;
}

const Activity& Operations::activity_in(const std::string& path, Library& library, std::uint64_t address) {
  const auto [entry, is_new] = library.by_return_address.try_emplace(address);
  Activity& activity = entry->second;
  if (!is_new) return activity;
  if (!library.exports) {
    library.file = open_symbol_file(path);
    library.exports = exported_functions(library.file.get());
  }
  const auto after = std::ranges::lower_bound(*library.exports, address, {}, &FunctionSymbol::start);
  if (after == library.exports->begin() || address > after[-1].end) return activity;
  const std::string function = function_name(demangle(after[-1].name));
  if (const std::string operation = starred_part(function, "operation"); !operation.empty())
    activity.operations = {without_overload(operation)};
  activity.derivative = starred_part(function, "derivative");
  activity.in_backward = !activity.derivative.empty() || has_role(function, "engine");
  return activity;
}

Activity Operations::activity_of(const Frames& frames) {
  Activity whole;
  for (const auto& [library, address] : frames) {
    const Activity& part = activity_in(library->first, library->second.value(), address);
    if (part.in_backward) return {std::move(whole.operations), part.derivative, true};
    whole.operations.insert(whole.operations.end(), part.operations.begin(), part.operations.end());
  }
  return whole;
}

void Operations::remember(const protocol::Call& call) {
  if (call.site.python.empty()) return;
  Frames frames = frames_of(call.site.stack);
  if (frames.empty()) return;
  if (auto line = python_call_site(call.site.python)) sites_[std::move(frames)][call.process].insert(std::move(*line));
}

std::set<SourceLocation> Operations::forward_calls(int process, const std::string& derivative) {
  std::set<SourceLocation> lines;
  for (const auto& [frames, by_process] : sites_) {
    const auto made = by_process.find(process);
    if (made == by_process.end()) continue;
    const auto is_it = [&](const std::string& operation) { return is_derivative_of(derivative, operation); };
    if (std::ranges::any_of(activity_of(frames).operations, is_it))
      lines.insert(made->second.begin(), made->second.end());
  }
  return lines;
}

}  // namespace launchcheck
