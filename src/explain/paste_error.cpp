#include "explain/paste_error.hpp"

#include <algorithm>
#include <cstdlib>

namespace launchcheck {
namespace {

using Level = KnownMessage::Level;

/// A stretch of the paste.
struct Lines {
  std::size_t begin = 0;
  std::size_t end = 0;

  bool holds(std::size_t at) const { return begin <= at && at <= end; }
};

struct Hit {
  PasteMatch match;
  PastedError error;
};

Lines lines_around(const PasteText& paste, const PasteMatch& match, int before, int after) {
  PasteMatch wider = match;
  const auto start_of = [&](std::string_view lines) {
    return static_cast<std::size_t>(lines.data() - paste.text().data());
  };
  for (; before > 0 && wider.begin > 0; --before)
    wider.begin = std::max<std::size_t>(start_of(paste.lines_of(wider)), 1) - 1;
  const std::string_view lines = paste.lines_of(wider, after);
  return {start_of(lines), start_of(lines) + lines.size()};
}

/// Words such as "invalid argument" and "error 9" come from many programs.
bool paste_is_about_cuda(const PasteText& paste, const PasteMatch& match) {
  const auto rest = std::string(paste.before(match, 20)) + std::string(paste.after(match, 20));
  if (words(rest, " \n\t.:").empty() || words(rest, " \n\t.:") == std::vector<std::string_view>{"error"}) return true;
  if (mentions_any(paste.before(match, 24), "errno|oserror|winerror|valueerror|exit")) return false;
  const auto next = paste.after(match, 5);
  if (match.numbers.empty() && (next == "error" || next == " for " || next.starts_with("s"))) return false;
  return mentions_any(paste.lines_of(match, 1),
                      "cuda|gpu|.cu|culaunch|cumodule|cufunc|kernel|triton|cupy|<<<|nvidia") ||
         mentions_any(paste.before(match, 40), "cuda");
}

bool is_everyday_wording(std::string_view words) {
  return mentions_any(
      words,
      "invalid argument|out of memory|unknown error|initialization error|operation not|device not ready|"
      "invalid resource|misaligned");
}

/// Such an error says little, and often only follows from a precise one.
int vagueness_of(const CudaError& error) { return error.stage == "call" ? 2 : error.code == kInvalidValue ? 1 : 0; }

void set_cuda_error(PastedError& error, std::int64_t number) {
  const auto& all = cuda_errors();
  auto found = std::ranges::find(all, number, &CudaError::code);
  if (found == all.end()) {
    found = std::ranges::find(all, number, &CudaError::old_runtime_code);
    if (found != all.end()) error.old_number = found->old_runtime_code;
  }
  if (found != all.end()) error.cuda = &*found;
}

bool suspects(const PastedError& error, const std::optional<Rule>& rule) {
  return rule && std::ranges::count(error.message->causes, rule, &KnownCause::rule) > 0;
}

PastedError with_number_of(const PastedError& error, PastedError better) {
  if (error.cuda != nullptr) better.cuda = error.cuda;
  return better;
}

class ErrorSearch {
 public:
  explicit ErrorSearch(const PasteText& paste) : paste_(paste) {
    // First, as they hide what is on their lines.
    add_messages([](Level level) { return level == Level::kHarmless; });
    add_messages([](Level level) { return level != Level::kHarmless && level != Level::kGuess; });
    add_cuda_errors();
    // The words of a guess are common, and so costly in a long log.
    const auto is_error = [](const Hit& hit) { return hit.error.message->level < Level::kGuess; };
    if (cuda_hits_.empty() && std::ranges::none_of(hits_, is_error))
      add_messages([](Level level) { return level == Level::kGuess; });
  }

  std::optional<PastedError> answer() const {
    auto error = first_error();
    if (!error || error->message->causes.front().certain) return error;
    // On whatever other line it stands, a message that proves one of the suspects knows more.
    for (const Hit& hit : hits_) {
      const KnownMessage& message = *hit.error.message;
      if (hit.error.context == error->context) continue;
      if (message.level <= Level::kWarning && message.causes.front().certain && suspects(*error, hit.error.rule()))
        return with_number_of(*error, hit.error);
    }
    return error;
  }

 private:
  std::optional<PastedError> first_error() const {
    if (const Hit* decisive = first_of(Level::kDecisive)) return decisive->error;
    const Hit* stated = first_of(Level::kError);
    const Hit* warning = first_of(Level::kWarning);
    const Hit* named = first_cuda_error(false);
    // The lines that follow a CUDA error often say more about it.
    if (stated && (!named || vagueness_of(*named->error.cuda) > 0 ||
                   stated->match.begin <= lines_around(paste_, named->match, 0, 2).end))
      return stated->error;
    if (named && (!warning || named->error.cuda->stage != "call")) {
      // A warning that names an error's likely cause knows more than the error does.
      const PastedError error = refined(*named);
      return warning && suspects(error, warning->error.rule()) ? with_number_of(error, warning->error) : error;
    }
    if (warning) return warning->error;
    if (const Hit* numbered = first_cuda_error(true)) return refined(*numbered);
    if (const Hit* vague = first_of(Level::kVague)) return vague->error;
    if (const Hit* guess = first_of(Level::kGuess)) return guess->error;
    const Hit* harmless = first_of(Level::kHarmless);
    if (harmless == nullptr) return std::nullopt;
    const Hit* crash = first_of(Level::kCrash);
    return (crash != nullptr ? crash : harmless)->error;
  }

  const std::vector<std::size_t>& starts_of(std::string_view pattern) const {
    const auto [entry, is_new] = starts_.try_emplace(pattern);
    if (!is_new) return entry->second;
    for (const PasteMatch& match : paste_.find(pattern)) entry->second.push_back(match.begin);
    return entry->second;
  }

  bool is_within(std::string_view patterns, Lines lines) const {
    return std::ranges::any_of(words(patterns, "|"), [&](std::string_view pattern) {
      const auto& starts = starts_of(pattern);
      const auto next = std::ranges::lower_bound(starts, lines.begin);
      return next != starts.end() && lines.holds(*next);
    });
  }

  bool holds_in_paste(const KnownMessage& message) const {
    const Lines all{0, paste_.text().size()};
    return !is_within(message.unless, all) &&
           std::ranges::all_of(message.with, [&](const auto& some) { return is_within(some, all); });
  }

  bool holds_at(const KnownMessage& message, const PasteMatch& match) const {
    const Lines around = lines_around(paste_, match, 1, 2);
    return (!message.is_everyday || paste_is_about_cuda(paste_, match)) &&
           !is_within(message.not_near, lines_around(paste_, match, 0, 0)) &&
           std::ranges::all_of(message.near, [&](const auto& some) { return is_within(some, around); });
  }

  bool is_hidden(const PasteMatch& match) const {
    const auto after = hidden_.upper_bound(match.begin);
    return after != hidden_.begin() && match.begin <= std::prev(after)->second;
  }

  void hide(Lines lines) {
    std::size_t& end = hidden_[lines.begin];
    end = std::max(end, lines.end);
  }

  Hit hit_at(const PasteMatch& match, const KnownMessage* message) const {
    constexpr int kLinesOfLastFrames = 8;
    const Lines around = lines_around(paste_, match, kLinesOfLastFrames, 2);
    return {match,
            {.message = message,
             .context = std::string(paste_.lines_of(match, 2)),
             .surroundings = std::string(paste_.text().substr(around.begin, around.end - around.begin))}};
  }

  /// False for a number that is no error of CUDA's, or that is outside the entry's bound.
  bool add_hit(const KnownMessage& message, const PasteMatch& match) {
    Hit hit = hit_at(match, &message);
    const auto names = words(message.yields);
    for (std::size_t i = 0; i < std::min(names.size(), match.captures.size()); ++i)
      hit.error.values.emplace(names[i], match.captures[i]);
    if (message.only && message.only->holds(hit.error.values) != true) return false;
    if (hit.error.values.contains("hex_error"))
      set_cuda_error(hit.error, std::strtol(hit.error.values["hex_error"].c_str(), nullptr, 16));
    if (const auto number = message.means ? std::optional<std::int64_t>(message.means) : hit.error.number("error")) {
      // "Error 1.5" and "error 10:30" are no numbers of errors.
      const auto next = paste_.after(match, 2);
      if (message.level == Level::kNumber && next.size() == 2 && next[0] != ' ' && is_digit(next[1])) return false;
      set_cuda_error(hit.error, *number);
    }
    if (message.causes.empty() && hit.error.cuda == nullptr) return false;
    (message.causes.empty() ? cuda_hits_ : hits_).push_back(std::move(hit));
    return true;
  }

  void add_hits(const KnownMessage& message) {
    const bool is_harmless = message.level == Level::kHarmless;
    for (const std::string& pattern : message.patterns) {
      const PasteMatches found = paste_.find(pattern);
      if (found == std::default_sentinel || !holds_in_paste(message)) continue;
      bool is_added = false;
      for (const PasteMatch& match : found) {
        if ((!is_harmless && is_hidden(match)) || !holds_at(message, match)) continue;
        is_added = is_added || add_hit(message, match);
        if (is_harmless) {
          hide(lines_around(paste_, match, 0, 0));
        } else if (is_added) {
          break;
        }
      }
    }
  }

  void add_messages(bool (*is_wanted)(Level)) {
    for (const KnownMessage& message : known_messages()) {
      if (is_wanted(message.level)) add_hits(message);
    }
  }

  void add_cuda_errors() {
    for (const CudaError& error : cuda_errors()) {
      for (const auto wording : {error.message, error.runtime_name, error.driver_name}) {
        for (const PasteMatch& match : paste_.find(wording)) {
          const auto next = paste_.after(match, 1);
          const bool is_longer_name = wording != error.message && !next.empty() && is_letter(next[0]);
          if (is_hidden(match) || is_longer_name) continue;
          if (is_everyday_wording(wording) && !paste_is_about_cuda(paste_, match)) continue;
          cuda_hits_.emplace_back(hit_at(match, nullptr)).error.cuda = &error;
          break;
        }
      }
    }
    Hit alone = hit_at({}, nullptr);
    if (const auto number = to_count(trim(paste_.text()))) set_cuda_error(alone.error, *number);
    if (alone.error.cuda != nullptr) cuda_hits_.push_back(alone);
  }

  /// Of those on the first line that has any, the one with the most conditions.
  const Hit* first_of(Level level) const {
    const auto rank = [&](const Hit& hit) {
      const auto length = static_cast<std::ptrdiff_t>(hit.match.end - hit.match.begin);
      return std::tuple(lines_around(paste_, hit.match, 0, 0).begin, -static_cast<int>(hit.error.message->conditions()),
                        -length);
    };
    const Hit* best = nullptr;
    for (const Hit& hit : hits_) {
      if (hit.error.message->level == level && (best == nullptr || rank(hit) < rank(*best))) best = &hit;
    }
    return best;
  }

  const Hit* first_cuda_error(bool by_number) const {
    const auto rank = [&](const Hit& hit) {
      // One error's words may start another's, as "operation not permitted" does.
      const auto length = static_cast<std::ptrdiff_t>(hit.match.end - hit.match.begin);
      return std::tuple(by_number ? 0 : vagueness_of(*hit.error.cuda), hit.match.begin, -length);
    };
    const Hit* best = nullptr;
    for (const Hit& hit : cuda_hits_) {
      const bool is_number = hit.error.message != nullptr && hit.error.message->level == Level::kNumber;
      if (is_number == by_number && (best == nullptr || rank(hit) < rank(*best))) best = &hit;
    }
    return best;
  }

  /// An entry for the error's number comes before one for its stage.
  PastedError refined(const Hit& hit) const {
    PastedError error = hit.error;
    std::pair<std::size_t, bool> best_rank;
    error.message = nullptr;
    for (const KnownMessage& message : known_messages()) {
      const auto listed = words(message.on_error, " |");
      const bool by_number = std::ranges::count(listed, std::to_string(error.cuda->code)) > 0;
      if (!by_number && std::ranges::count(listed, error.cuda->stage) == 0) continue;
      const std::pair rank(message.conditions(), by_number);
      if ((error.message != nullptr && rank <= best_rank) || !holds_in_paste(message) || !holds_at(message, hit.match))
        continue;
      error.message = &message;
      best_rank = rank;
    }
    if (hit.error.message != nullptr && !hit.error.message->asker.empty())
      error.values.emplace("asker", hit.error.message->asker);
    error.values.emplace("cause", error.cuda->cause.empty() ? error.cuda->message : error.cuda->cause);
    return error;
  }

  const PasteText& paste_;
  mutable std::map<std::string_view, std::vector<std::size_t>> starts_;
  std::map<std::size_t, std::size_t> hidden_;  ///< the end of each stretch, by its start
  std::vector<Hit> hits_;
  std::vector<Hit> cuda_hits_;
};

}  // namespace

std::optional<PastedError> find_pasted_error(const PasteText& paste) { return ErrorSearch(paste).answer(); }

}  // namespace launchcheck
