#include "loaded/library_headers.hpp"

#include <filesystem>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace launchcheck {
namespace {

/// What follows `function` up to its closing bracket, with no comments; empty if it is not declared.
std::string parameters_of(std::string_view text, const std::string& function) {
  std::size_t at = text.find(function + "(");
  while (at != text.npos && at > 0 && !contains(" \n", text.substr(at - 1, 1))) at = text.find(function + "(", at + 1);
  if (at == text.npos) return {};
  std::string parameters;
  for (text.remove_prefix(at + function.size() + 1); !text.empty() && text.front() != ')';) {
    const std::string_view comment_end = text.starts_with("/*") ? "*/" : text.starts_with("//") ? "\n" : "";
    if (comment_end.empty()) parameters += text.front();
    const std::size_t end =
        comment_end.empty() ? 1 : std::min(text.find(comment_end), text.size()) + comment_end.size();
    text.remove_prefix(std::min(end, text.size()));
  }
  return text.starts_with(");") ? parameters : "";
}

/// 0 unless the parameter is a pointer through which a size is given.
std::size_t bytes_of_size(std::string_view parameter) {
  const auto parts = words(parameter, " \t\r\n*");
  if (parts.size() != 2 || std::ranges::count(parameter, '*') != 1) return 0;
  if (parts[0] == "size_t") return sizeof(std::size_t);
  const std::string name = lower(parts[1]);
  if (!contains(name, "work") && !contains(name, "size")) return 0;
  return parts[0] == "int" ? sizeof(int) : parts[0].ends_with("int64_t") ? sizeof(std::int64_t) : 0;
}

bool is_floating_point(std::string_view parameter) {
  const auto is_real = [](std::string_view word) {
    return word == "float" || word == "double" || word.ends_with("Complex");
  };
  return parameter.find_first_of("*[") == parameter.npos && std::ranges::any_of(words(parameter), is_real);
}

}  // namespace

LibraryHeaders::LibraryHeaders(const std::string& library_file, std::string_view prefix) {
  namespace fs = std::filesystem;
  const fs::path folder = fs::path(library_file).parent_path();
  // The second is for lib/x86_64-linux-gnu.
  for (const char* include : {"../include", "../../include"}) {
    std::error_code missing;
    for (const auto& entry : fs::directory_iterator(folder / include, missing)) {
      if (!entry.path().filename().string().starts_with(prefix)) continue;
      try {
        text_ += read_file(entry.path());
      } catch (const Error&) {  // its functions are then not declared
        continue;
      }
    }
    if (!text_.empty()) return;
  }
}

std::vector<protocol::LibraryArgument> LibraryHeaders::sizes_given_by(const std::string& function) const {
  const std::string parameters = parameters_of(text_, function);
  std::vector<protocol::LibraryArgument> sizes;
  std::size_t index = 0;
  for (const std::string_view parameter : split(parameters, ',')) {
    if (const auto bytes = bytes_of_size(parameter))
      sizes.push_back({protocol::LibraryArgument::Role::kValue, index, bytes});
    index += is_floating_point(parameter) ? 0 : 1;
  }
  return sizes;
}

}  // namespace launchcheck
