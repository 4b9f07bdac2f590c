#pragma once

// C++ text as tokens and functions. This is no parser: it knows brackets, and so what a function's body is. Values are
// left to the compiler (source/probe.hpp).

#include <functional>
#include <initializer_list>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/scenario.hpp"

namespace launchcheck {

struct CodeToken {
  std::string_view text;
  std::size_t partner = 0;  ///< the other bracket of a pair; else the token itself
  std::uint32_t file = 0;
  int line = 0;
};

/// Each number is the index of a token.
struct CodeFunction {
  std::string_view name;  ///< without its scope; empty for a lambda or an operator
  std::size_t start = 0;
  std::size_t name_at = 0;
  std::size_t parameters = 0;  ///< their opening parenthesis
  std::size_t body = 0;        ///< its opening brace
  bool is_template = false;    ///< or a member of one
};

class Code {
 public:
  using FileFilter = std::function<bool(const std::string& file)>;

  /// Follows a preprocessor's line markers, and passes over the files that are not `wanted`. Borrows `text`.
  Code(std::string_view text, const std::string& file, const FileFilter& wanted = {});

  std::size_t size() const { return tokens_.size(); }
  /// Empty before the start and past the end.
  std::string_view operator[](std::size_t at) const { return at < size() ? tokens_[at].text : std::string_view(); }
  bool is(std::size_t at, std::initializer_list<std::string_view> texts) const;
  bool is_name(std::size_t at) const;
  std::size_t partner(std::size_t at) const { return at < size() ? tokens_[at].partner : at; }
  /// The first `;`, unpaired closing bracket or `separator` from `at` on, outside brackets.
  std::size_t end_of_expression(std::size_t at, std::string_view separator = ";") const;
  /// The opening parenthesis of a call of the name at `at`, after any template arguments; 0 if it is no call.
  std::size_t arguments_of(std::size_t at) const;
  SourceLocation place(std::size_t at) const;

  const std::vector<CodeFunction>& functions() const { return functions_; }
  /// Null outside the bodies.
  const CodeFunction* function_around(std::size_t at) const;
  /// The functions that are declared, whether or not they are defined too.
  const std::set<std::string_view>& declared() const { return declared_; }
  /// The lines of the wanted files with their markers, which give the same tokens again.
  std::string wanted_text() const;

 private:
  void read_tokens(std::string_view text, const std::string& file, const FileFilter& wanted);
  void pair_brackets();
  void find_functions();
  CodeFunction head_before(std::size_t start, std::size_t end) const;

  std::vector<CodeToken> tokens_;
  std::vector<std::string> files_;
  std::vector<std::string_view> wanted_parts_;
  std::vector<CodeFunction> functions_;
  std::set<std::string_view> declared_;
};

}  // namespace launchcheck
