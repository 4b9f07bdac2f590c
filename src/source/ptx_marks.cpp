// marks_in_ptx(). A launch from device code is a call that gets a parameter buffer for a kernel and its sizes.

#include <map>

#include "read/text/ptx_tokens.hpp"
#include "source/probe.hpp"

namespace launchcheck {
namespace {

class PtxMarks {
 public:
  explicit PtxMarks(std::string_view ptx) : tokens_(ptx), has_launches_(contains(ptx, "GetParameterBufferV2")) {}

  std::string read() && {
    while (!tokens_.peek().empty()) {
      // Nearly all of a module lies in bodies, and of most only the first line matters.
      if (!has_launches_ && tokens_.peek() == "{") {
        PtxTokens after = tokens_;
        after.skip_block();
        while (!kernel_.empty() && tokens_.offset() < after.offset()) read_statement(tokens_.next_whole());
        tokens_ = after;
      } else {
        read_statement(tokens_.next_whole());
      }
    }
    finish_function();
    std::string text = formatted("target|{}|\n", target_.sm);
    for (const auto& [file, line, mark] : marks_) text += formatted("at|{}|{}\n{}\n", line, files_[file], mark);
    return text;
  }

 private:
  struct Mark {
    std::string_view file, line;
    std::string text;
  };
  struct Call {
    std::string_view file, line;
    std::map<std::string, std::string_view> parameters;
  };

  void read_statement(std::string_view word) {
    if (word == ".target") target_ = CodeTarget::parse(tokens_.peek()).value_or(CodeTarget{}).capability;
    if (word == ".file") read_file_name(tokens_.rest_of_line(word));
    if (word == ".loc") read_place(tokens_.rest_of_line(word));
    if (word == ".entry" || word == ".func") {
      finish_function();
      kernel_ = word == ".entry" ? tokens_.peek() : "";
    }
    if (!has_launches_) return;
    if (word.starts_with("st.param")) read_store();
    if (tokens_.peek().starts_with('%') && word != "," && word != "[" && word != "@" && word != "!")
      read_assignment(word);
    if (word.ends_with("GetParameterBufferV2") && tokens_.peek() == ",") calls_.push_back({file_, line_, parameters_});
  }

  void read_file_name(std::string_view rest) {
    const auto parts = split(rest, '"');
    if (parts.size() > 2) files_[trim(parts[0])] = parts[1];
  }

  /// "2 727 5, function_name NAME, inlined_at 1 9 30": the launch itself is inlined from CUDA's header.
  void read_place(std::string_view rest) {
    const auto parts = words(rest, " \t\r,");
    if (parts.size() < 3) return;
    file_ = parts[parts.size() - 3];
    line_ = parts[parts.size() - 2];
    if (kernel_.empty()) return;
    marks_.push_back({file_, line_, formatted("kernel|0|{}", std::exchange(kernel_, ""))});
  }

  /// "[param1+4], 32;"
  void read_store() {
    if (!tokens_.accept("[")) return;
    std::string name(tokens_.next());
    name.append("+").append(tokens_.accept("+") ? tokens_.next() : "0");
    if (tokens_.accept("]") && tokens_.accept(",")) parameters_[name] = tokens_.next();
  }

  /// A register is constant if a `mov` is all that writes to it.
  void read_assignment(std::string_view instruction) {
    const auto [entry, is_new] = registers_.try_emplace(tokens_.next());
    entry->second = is_new && instruction.starts_with("mov.") && tokens_.accept(",") ? tokens_.peek() : "";
  }

  std::string_view value_of(std::string_view operand) {
    constexpr int kLongestChain = 8;
    for (int step = 0; step < kLongestChain && operand.starts_with('%'); ++step) operand = registers_[operand];
    return operand.starts_with('%') ? "" : operand;
  }

  void finish_function() {
    for (Call& call : calls_) {
      std::string text = "device|0";
      for (const char* name : {"0+0", "1+0", "1+4", "1+8", "2+0", "2+4", "2+8", "3+0"})
        text.append("|").append(value_of(call.parameters[formatted("param{}", name)]));
      marks_.push_back({call.file, call.line, text + "|0|0|0|0"});
    }
    calls_.clear();
    registers_.clear();
  }

  PtxTokens tokens_;
  bool has_launches_;
  Capability target_;
  std::string_view kernel_;  ///< until its first line is seen
  std::string_view file_, line_;
  std::map<std::string_view, std::string_view> files_, registers_;
  std::map<std::string, std::string_view> parameters_;
  std::vector<Call> calls_;
  std::vector<Mark> marks_;
};

}  // namespace

std::string marks_in_ptx(std::string_view ptx) { return PtxMarks(ptx).read(); }

}  // namespace launchcheck
