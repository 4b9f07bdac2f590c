#include "source/device_tests.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"

namespace launchcheck {
namespace {

FlowNode node_named(std::string_view name) { return std::hash<std::string_view>()(name); }

/// The nodes where the flow starts, by the column `tells`.
FlowNode source_node(std::string_view tells) { return ~node_named(tells); }

/// 0 if this name tells nothing of the device.
FlowNode query_node(std::string_view name, bool is_member) {
  constexpr std::size_t kShortestQuery = 10;
  static const auto queries = [] {
    std::vector<std::pair<std::string_view, FlowNode>> rows;
    constexpr std::string_view kTable =
#include "embedded/device_queries.csv.inc"
        ;
    for (std::string_view row : words(kTable, "\n")) {
      const std::string_view query = take_piece(row, ',');
      if (query != "name" && !query.starts_with('#')) rows.emplace_back(query, source_node(row));
    }
    return rows;
  }();
  if (!is_member && name.size() < kShortestQuery) return 0;
  for (const auto& [query, node] : queries) {
    if (is_member ? query[0] == '.' && query.substr(1) == name : name.starts_with(query)) return node;
  }
  return 0;
}

/// Of CUDA or one of its libraries, whose functions return an error code.
bool is_cuda_function(std::string_view name) {
  constexpr std::string_view kPrefixes[] = {"cu",     "cuda",     "cublas",   "cudnn", "cufft",
                                            "curand", "cusolver", "cusparse", "nccl"};
  const std::size_t capital = name.find_first_not_of("abcdefghijklmnopqrstuvwxyz");
  return capital != name.npos && is_letter(name[capital]) && std::ranges::count(kPrefixes, name.substr(0, capital)) > 0;
}

bool holds_any_word(std::string_view name, std::initializer_list<std::string_view> parts) {
  const std::string lowered = lower(name);
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(lowered, part); });
}

class FlowReader {
 public:
  FlowReader(const Code& code, const std::vector<CudaCall>& calls, std::size_t file)
      : code_(code), file_(file), last_node_(node_named(formatted("file {}", file))) {
    for (const CudaCall& call : calls) flow_.reaching[call.at] = 0;
    for (const CodeFunction& function : code.functions()) defined_.insert(function.name);
  }

  DeviceFlow read() && {
    std::size_t at = 0;
    for (const CodeFunction& function : code_.functions()) {
      variables_.clear();
      outputs_.clear();
      for (; at < function.start; ++at) {
        if (code_[at] == "=") read_assignment(at - 1, at + 1, code_.end_of_expression(at + 1));
      }
      read_function(function);
      at = code_.partner(function.body);
    }
    flow_.defined = {defined_.begin(), defined_.end()};
    return std::move(flow_);
  }

 private:
  /// An `if` or `switch` that is being read.
  struct Test {
    std::size_t end;
    FlowNode condition;
    FlowNode with_outer;            ///< and those of the tests around it
    bool checks_for_error = false;  ///< so the tests around it do not decide whether it leaves
    bool leaves = false;
    bool ends_program = false;
  };

  FlowNode fresh() { return ++last_node_; }
  void connect(FlowNode from, FlowNode to, bool ends_program = false) {
    if (from != 0) flow_.edges.push_back({from, to, ends_program});
  }
  FlowNode either(FlowNode first, FlowNode second, bool second_ends_program = false) {
    if (second == 0) return first;
    const FlowNode node = fresh();
    connect(first, node);
    connect(second, node, second_ends_program);
    return node;
  }

  /// `part` is "" for its result, "called", "requires" for the tests that it may end the program on, "in 2" or "out 2".
  FlowNode of_function(std::string_view name, std::string_view part) const {
    return node_named(defined_.contains(name) ? formatted("{} {} {}", name, part, file_)
                                              : formatted("{} {}", name, part));
  }
  /// Other files know a function by its name alone.
  void publish(std::string_view name, std::string_view part, bool flows_in) {
    const FlowNode shared = node_named(formatted("{} {}", name, part));
    flows_in ? connect(shared, of_function(name, part)) : connect(of_function(name, part), shared);
  }

  bool is_member(std::size_t at) const { return code_.is(at - 1, {".", "->"}); }
  FlowNode of_name(std::size_t at) const {
    if (is_member(at) && code_.is(at, {"x", "y", "z"}) && code_.is_name(at - 2)) at -= 2;  // as every dim3 has these
    const auto local = is_member(at) ? variables_.end() : variables_.find(code_[at]);
    return local != variables_.end() ? local->second : of_function(code_[at], "");
  }

  /// `major < 1` is the same on every GPU that nvcc builds for.
  bool is_trivial_test(std::size_t at) const {
    const std::size_t sign = at + (code_[at + 1] == ")" ? 2 : 1);
    return code_[at] == "major" && code_.is(sign, {"<", ">="}) && code_.is(sign + 1, {"1", "2", "3"});
  }

  bool is_cuda_call(std::size_t at) const {
    return is_cuda_function(code_[at]) && code_[at + 1] == "(" && !defined_.contains(code_[at]);
  }

  /// All that the value of an expression may follow from.
  FlowNode of_expression(std::size_t at, std::size_t end) {
    const FlowNode node = fresh();
    for (; at < end; ++at) {
      if (code_[at] == "{" && code_.is(at - 1, {")", "]"})) at = code_.partner(at);  // a lambda's body
      if (!code_.is_name(at)) continue;
      const FlowNode query = query_node(code_[at], is_member(at));
      if (is_cuda_call(at) || (query == source_node("nothing") && code_[at + 1] == "(")) {
        // Its result is an error code, which tells of the device only whether it took an opt-in.
        if (query == source_node("opt-in")) connect(query, node);
        at = code_.partner(at + 1);
      } else if (!is_trivial_test(at)) {
        connect(query != 0 ? query : of_name(at), node);
      }
    }
    return node;
  }

  FlowNode inside() const { return tests_.empty() ? 0 : tests_.back().with_outer; }

  /// The tests on the way to a token, with any `?`, `&&` or `||` before it in its statement.
  FlowNode reaching(std::size_t at) {
    const FlowNode node = either(passed_, inside());
    return branch_ > statement_ && branch_ < at ? either(node, branch_node_) : node;
  }

  void assign(std::size_t target, FlowNode value) {
    connect(value, of_name(target));
    if (const auto output = outputs_.find(code_[target]); output != outputs_.end()) connect(value, output->second);
  }

  void read_assignment(std::size_t target, std::size_t start, std::size_t end) {
    while (code_.is(target, {")", "]"})) target = (code_[target] == "]" ? code_.partner(target) : target) - 1;
    while (code_[start] == "(") ++start;
    // An error code does not tell which branch it was returned in.
    if (code_.is_name(target)) assign(target, either(of_expression(start, end), is_cuda_call(start) ? 0 : inside()));
  }

  /// Calls `visit(index, first token, last token)` for each item of a list in parentheses.
  template <typename Visit>
  void for_each_item(std::size_t open, const Visit& visit) {
    std::size_t index = 0;
    for (std::size_t at = open + 1; at < code_.partner(open); ++at) {
      const std::size_t first = std::exchange(at, code_.end_of_expression(at, ","));
      visit(index++, first, at - 1);
    }
  }

  void read_query(std::size_t at, std::size_t open) {
    FlowNode query = 0;
    for (std::size_t each = at; each < code_.partner(open) && query == 0; ++each)
      query = query_node(code_[each], false);
    if (query == 0 || query == source_node("opt-in")) return;
    for_each_item(open, [&](std::size_t index, std::size_t first, std::size_t last) {
      while (last > first && code_[last] == ")") --last;
      if ((index == 0 || (index == 1 && code_[first] == "&")) && code_.is_name(last)) assign(last, query);
    });
  }

  void read_call(std::size_t at, std::size_t open) {
    const std::string_view name = code_[at];
    if (!defined_.contains(name) && code_.declared().contains(name) && !name.starts_with("__"))
      flow_.called_elsewhere.emplace(name);
    connect(reaching(at), of_function(name, "called"));
    if (open == 0) return;
    for_each_item(open, [&](std::size_t index, std::size_t first, std::size_t last) {
      connect(of_expression(first, last + 1), of_function(name, formatted("in {}", index)));
      if (code_.is_name(last) && last == first + (code_[first] == "&" ? 1 : 0))
        assign(last, of_function(name, formatted("out {}", index)));
    });
    if (query_node(name, false) == source_node("nothing")) return;
    const bool is_assertion = name == "assert" || (!defined_.contains(name) && name.ends_with("_CHECK"));
    require(is_assertion ? of_expression(open, code_.partner(open)) : of_function(name, "requires"));
  }

  void require(FlowNode condition) {
    passed_ = either(passed_, condition, true);
    connect(condition, of_function(function_, "requires"), true);
  }

  /// The last token of the statement at `at`, with any `else` that follows an `if`.
  std::size_t end_of_statement(std::size_t at) const {
    for (bool takes_else = false;; at += 2) {
      while (code_.is(at, {"if", "switch", "for", "while", "constexpr"})) {
        takes_else |= code_[at] == "if";
        at = code_[at + 1] == "(" ? code_.partner(at + 1) + 1 : at + 1;
      }
      at = code_[at] == "{" ? code_.partner(at) : code_.end_of_expression(at);
      if (!takes_else || code_[at + 1] != "else") return at;
    }
  }

  void open_test(std::size_t at) {
    const FlowNode condition = of_expression(at + 1, code_.partner(at + 1));
    // An `else if` ends where the whole chain does.
    const bool is_chained = code_[at - 1] == "else" && !tests_.empty();
    tests_.push_back({is_chained ? tests_.back().end : end_of_statement(at), condition, either(inside(), condition)});
    bool differs = false, names_success = false;
    for (std::size_t word = at; word < code_.partner(at + 1); ++word) {
      differs |= code_[word] == "!=";
      names_success |= code_[word] == "cudaSuccess" || code_[word].ends_with("_SUCCESS");
    }
    tests_.back().checks_for_error = differs && names_success;
  }

  void close_test() {
    const Test test = tests_.back();
    tests_.pop_back();
    if (test.leaves) passed_ = either(passed_, test.condition);
    if (test.ends_program) require(test.condition);
    if (tests_.empty() || test.checks_for_error) return;
    tests_.back().leaves |= test.leaves;
    tests_.back().ends_program |= test.ends_program;
  }

  void read_word(std::size_t at) {
    const std::string_view word = code_[at];
    const std::size_t open = code_.arguments_of(at);
    const bool ends_program = word == "throw" || (word == "return" && function_ == "main") ||
                              (open != 0 && holds_any_word(word, {"exit", "abort", "fail", "fatal", "terminate"}));
    if (ends_program && branch_ > statement_) require(branch_node_);
    if (!tests_.empty()) {
      tests_.back().ends_program |= ends_program;
      tests_.back().leaves |= !ends_program && code_.is(at, {"return", "continue", "break", "goto"});
    }
    if (const auto launch = flow_.reaching.find(at); launch != flow_.reaching.end()) launch->second = reaching(at);

    if (word == "return") {
      const FlowNode cause = !tests_.empty() && tests_.back().checks_for_error ? tests_.back().condition : inside();
      connect(either(of_expression(at + 1, code_.end_of_expression(at)), cause), of_function(function_, ""));
    } else if (code_.is(at, {"if", "switch"}) && open != 0) {
      open_test(at);
    } else if (is_declared_here(at)) {
      variables_.try_emplace(word, fresh());
      if (code_.is(at + 1, {"(", "{"})) read_assignment(at, at + 2, code_.partner(at + 1));
    } else if (open != 0 && is_cuda_function(word) && !defined_.contains(word) && !code_.declared().contains(word)) {
      read_query(at, open);
    } else if (!code_.is(at, {"for", "while", "sizeof"}) && (open != 0 || defined_.contains(word)) &&
               (is_member(at) || !variables_.contains(word))) {
      read_call(at, open);
    }
  }

  bool is_declared_here(std::size_t at) const {
    if (code_.is(at - 1, {"*", "&", ">"})) return code_[at + 1] == "=" && code_.is_name(at - 2);
    return code_.is_name(at - 1) && !code_.is(at - 1, {"return", "else", "throw", "new", "case", "do", "template"}) &&
           code_.is(at + 1, {"=", ";", ",", "(", "{", "["});
  }

  void read_function(const CodeFunction& function) {
    function_ = function.name;
    passed_ = of_function(function_, "called");
    for (const char* part : {"", "requires"}) publish(function_, part, false);
    publish(function_, "called", true);
    for_each_item(function.parameters, [&](std::size_t index, std::size_t first, std::size_t last) {
      const std::string_view name = code_[std::min(code_.end_of_expression(first, "=") - 1, last)];
      variables_[name] = of_function(function_, formatted("in {}", index));
      outputs_[name] = of_function(function_, formatted("out {}", index));
      publish(function_, formatted("in {}", index), true);
      publish(function_, formatted("out {}", index), false);
    });
    for (std::size_t at = function.body; at < code_.partner(function.body); ++at) {
      if (code_.is_name(at)) read_word(at);
      if (code_.is(at, {"=", "|=", "&=", "+=", "-=", "*=", "/="}))
        read_assignment(at - 1, at + 1, code_.end_of_expression(at + 1));
      if (code_.is(at, {";", "{", "}"})) statement_ = at;
      if (code_.is(at, {"?", "&&", "||"})) {
        const bool is_first = branch_ < statement_;
        branch_node_ = either(is_first ? 0 : branch_node_, of_expression(is_first ? statement_ + 1 : branch_, at));
        branch_ = at;
      }
      while (!tests_.empty() && tests_.back().end <= at) close_test();
    }
    tests_.clear();
  }

  const Code& code_;
  std::size_t file_;
  FlowNode last_node_;
  DeviceFlow flow_;
  std::set<std::string_view> defined_;

  // Of the function that is being read.
  std::string_view function_;
  std::map<std::string_view, FlowNode> variables_, outputs_;
  std::vector<Test> tests_;
  FlowNode passed_ = 0;  ///< the tests before this point that could have left the function
  std::size_t statement_ = 0, branch_ = 0;
  FlowNode branch_node_ = 0;
};

/// `edges` are sorted by where they come from.
std::unordered_set<FlowNode> reached_from(std::vector<FlowNode> waiting, const std::vector<FlowEdge>& edges,
                                          bool counts_fatal_tests) {
  std::unordered_set<FlowNode> reached;
  while (!waiting.empty()) {
    const FlowNode node = waiting.back();
    waiting.pop_back();
    auto edge = std::ranges::lower_bound(edges, node, {}, &FlowEdge::from);
    for (; edge != edges.end() && edge->from == node; ++edge) {
      if ((counts_fatal_tests || !edge->ends_program) && reached.insert(edge->to).second) waiting.push_back(edge->to);
    }
  }
  return reached;
}

}  // namespace

DeviceFlow device_flow_in(const Code& code, const std::vector<CudaCall>& calls, std::size_t file) {
  return FlowReader(code, calls, file).read();
}

DeviceTests::DeviceTests(std::vector<FlowEdge> edges, const std::set<std::string>& unseen) {
  std::ranges::sort(edges, {}, &FlowEdge::from);
  std::vector<FlowNode> queries{source_node("device"), source_node("sizes")};
  for (const std::string& name : unseen) {
    if (holds_any_word(name, {"gpu", "device", "arch", "capab", "support"})) queries.push_back(node_named(name + " "));
  }
  after_device_ = reached_from(queries, edges, true);
  after_sizes_ = reached_from({source_node("sizes")}, edges, true);
  // A program that ends where its opt-in is refused does fail on that GPU.
  after_opt_in_ = reached_from({source_node("opt-in")}, edges, false);
}

TestsBefore DeviceTests::before(FlowNode launch) const {
  return {after_device_.contains(launch), after_sizes_.contains(launch), after_opt_in_.contains(launch)};
}

}  // namespace launchcheck
