#pragma once

// Each emulated function of the runtime and the driver is one line of a Table: its name, the function here that decodes
// its arguments, and its terms. Where the two APIs take the same arguments, one line in this folder serves both.

#include <climits>
#include <tuple>
#include <vector>

#include "guest/abi/signature.hpp"
#include "guest/fronts/shared/process.hpp"

namespace launchcheck::dry {

/// Each is defined by its own front.
extern const Api kRuntimeApi;
extern const Api kDriverApi;

/// The codes that the two APIs have in common, and -1 for a fault that has none.
int shared_code(Fault fault);

struct Terms {
  bool early = false;
  bool in_context = false;
  bool unsafe = false;
  /// The runtimes that have this signature.
  int since = 0;
  int before = INT_MAX;
  /// The version from which cuGetProcAddress gives this form for the name without its _vN.
  int driver_since = 0;

  constexpr Terms operator|(Terms other) const {
    return {early || other.early,         in_context || other.in_context, unsafe || other.unsafe,
            std::max(since, other.since), std::min(before, other.before), std::max(driver_since, other.driver_since)};
  }
};
/// It is made even where CUDA has not started, or cannot.
inline constexpr Terms kEarly{.early = true};
/// In the driver API, it needs a current context.
inline constexpr Terms kInContext{.in_context = true};
/// It may wait for the device, and so breaks a stream capture; see Streams::check_unsafe_call().
inline constexpr Terms kUnsafe{.unsafe = true};
constexpr Terms since(int version) { return {.since = version}; }
constexpr Terms before(int version) { return {.before = version}; }
constexpr Terms driver_since(int version) { return {.driver_since = version}; }

/// What surrounds each call.
class ApiCall {
 public:
  ApiCall(const Api& api, bool early, bool in_context, bool unsafe);
  ~ApiCall() { calling_api = outer_; }
  /// Returns the API's code.
  int finish(std::string_view function);

  Status status;

 private:
  CallScope scope_;
  const Api& api_;
  const Api* outer_;
};

template <auto Function>
struct Entry;

template <typename Result, typename... Args, Result (*Function)(Args...)>
struct Entry<Function> {
  template <const Api& TheApi, abi::Name TheName, Terms TheTerms>
  static int checked(Args... args) {
    ApiCall call(TheApi, TheTerms.early, TheTerms.in_context, TheTerms.unsafe);
    try {
      if (!call.status) call.status = Function(args...);
    } catch (const std::bad_alloc&) {
      call.status = kNoMemory;
    }
    return call.finish(TheName.text());
  }

  static Result bare(Args... args) {
    const CallScope scope;
    return Function(args...);
  }

  template <std::size_t Index, Fault TheFault>
  static Status refusing_zero(Args... args) {
    return std::get<Index>(std::tie(args...)) ? Function(args...) : TheFault;
  }

  template <typename Indices>
  struct First;
  template <std::size_t... Indices>
  struct First<std::index_sequence<Indices...>> {
    static Status then_null(std::tuple_element_t<Indices, std::tuple<Args...>>... args) {
      return Function(args..., nullptr);
    }
  };
  static constexpr std::size_t kCount = sizeof...(Args);
};

/// The blocking form of a function whose last argument is its stream.
template <auto Function>
inline constexpr auto kBlocking =
    Entry<Function>::template First<std::make_index_sequence<Entry<Function>::kCount - 1>>::then_null;

/// The function, but with this fault where one argument is null or 0. The two APIs often differ just in that.
template <std::size_t Index, Fault TheFault, auto Function>
inline constexpr auto kRefusingZero = Entry<Function>::template refusing_zero<Index, TheFault>;

struct Emulated {
  std::string_view name;
  void* function = nullptr;
  int since = 0;
  int before = INT_MAX;
};

/// The functions of one API.
class Table {
 public:
  /// Holds the functions of this folder, and those that `add_own` adds.
  Table(const Api& api, void (*add_own)(Table&));

  /// A name also serves its _ptsz and _ptds forms, unless they have their own. Null if that version has none.
  const Emulated* find(std::string_view name, int version) const;

  template <abi::Name TheName, auto Function, Terms TheTerms = Terms{}>
  void runtime() {
    constexpr bool kIsDeclaredSo = TheTerms.since <= kDeclaredRuntime && kDeclaredRuntime < TheTerms.before;
    static_assert(!kIsDeclaredSo || abi::can_emulate(abi::parameters_of(Function), abi::kDeclared<TheName>));
    if (!is_driver_)
      add(TheName.text(), Entry<Function>::template checked<kRuntimeApi, TheName, TheTerms>, TheTerms.since,
          TheTerms.before);
  }

  template <abi::Name TheName, auto Function, Terms TheTerms = Terms{}>
  void driver() {
    static_assert(abi::can_emulate(abi::parameters_of(Function), abi::kDeclared<TheName>));
    if (is_driver_)
      add(TheName.text(), Entry<Function>::template checked<kDriverApi, TheName, TheTerms>, TheTerms.driver_since);
  }

  template <abi::Name RuntimeName, abi::Name DriverName, auto Function, Terms TheTerms = Terms{}>
  void both() {
    runtime<RuntimeName, Function, TheTerms>();
    driver<DriverName, Function, TheTerms>();
  }

  /// For a function that returns no Status. It only gets the lock.
  template <abi::Name TheName, auto Function>
  void bare() {
    direct<TheName, Entry<Function>::bare>();
  }

  /// For one that the program enters with nothing around it.
  template <abi::Name TheName, auto Function>
  void direct(int since = 0) {
    static_assert(abi::can_emulate(abi::parameters_of(Function), abi::kDeclared<TheName>));
    add(TheName.text(), Function, since);
  }

 private:
  template <typename Result, typename... Args>
  void add(std::string_view name, Result (*function)(Args...), int since, int before = INT_MAX) {
    add({name, reinterpret_cast<void*>(function), since, before});
  }
  void add(const Emulated& function);

  bool is_driver_;
  std::vector<Emulated> functions_;  ///< by name
};

// The functions of this folder, by file.
void add_device_calls(Table& table);
void add_memory_calls(Table& table);
void add_pool_calls(Table& table);
void add_kernel_calls(Table& table);
void add_stream_calls(Table& table);
void add_graph_calls(Table& table);
void add_node_calls(Table& table);

}  // namespace launchcheck::dry
