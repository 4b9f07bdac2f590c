#pragma once

// The entries of data/messages/, which the README.md there describes.

#include <optional>
#include <string>
#include <vector>

#include "advice/askers.hpp"
#include "model/rule.hpp"

namespace launchcheck {

struct Help {
  std::string message;
  std::string command;  ///< may be empty
};

/// An `only` line, such as "cuda >= 13".
struct Bound {
  std::string name;
  bool is_upper = false;
  std::int64_t number = 0;

  /// Compares the value's whole part. Empty if `values` lacks it.
  std::optional<bool> holds(const Values& values) const;
};

struct KnownCause {
  std::optional<Rule> rule;  ///< empty for `other`
  bool certain = false;
  std::string text;
  std::vector<Help> helps;
  std::string install;
  std::string sign, hint;  ///< patterns separated by `|`
  std::optional<Bound> only;
};

/// What a library's users can do about a rule or an entry, whichever message told of it.
struct LibraryCure {
  std::string subjects;  ///< names separated by spaces
  std::vector<Help> helps;
};

struct KnownMessage {
  enum class Level : char { kDecisive, kError, kWarning, kNumber, kVague, kGuess, kHarmless, kCrash };

  std::string name;
  std::vector<std::string> patterns;
  std::string on_error;
  std::string library;
  std::optional<int> means;
  /// Each of these holds patterns separated by `|`.
  std::vector<std::string> with, near;
  std::string unless, not_near;
  std::optional<Bound> only;
  bool is_everyday = false;
  Level level = Level::kError;
  std::string yields;
  std::string asker;
  std::string then;
  std::vector<KnownCause> causes;
  std::vector<LibraryCure> cures;

  /// What the whole paste shows, such as its framework, tells more than a word beside the error.
  std::size_t conditions() const { return 2 * with.size() + near.size() + (only ? 2 : 0); }
};

const std::vector<KnownMessage>& known_messages();

}  // namespace launchcheck
