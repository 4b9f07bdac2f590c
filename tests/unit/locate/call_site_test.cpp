// The stacks are this program's own, so it is built with -g. Its functions are named as nvcc and CUDA name theirs.
#include "locate/call_site.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <gtest/gtest.h>
#include <link.h>
#include <sys/stat.h>

#include <array>

#include "base/file.hpp"
#include "base/format.hpp"

namespace call_site_program {

std::vector<launchcheck::StackFrame> stack;
int launch_line = 0;
void calls_launcher(volatile int& after);

launchcheck::StackFrame own_frame(void* address) {
  Dl_info symbol;
  link_map* file = nullptr;
  dladdr1(address, &symbol, reinterpret_cast<void**>(&file), RTLD_DL_LINKMAP);
  return {*file->l_name ? file->l_name : "/proc/self/exe", reinterpret_cast<std::uint64_t>(address) - file->l_addr};
}

extern "C" void libcudart_static_0a1b() {
  std::array<void*, 8> addresses{};
  const int depth = backtrace(addresses.data(), addresses.size());
  stack = {{"/lib/libcuda.so.580.65", 0x100}, {"/lib/libcudart-9335f6a2.so.12", 0x200}};
  // AddressSanitizer wraps backtrace(), which puts a frame before our own.
  const int own = addresses[1] == __builtin_return_address(0) ? 0 : 1;
  for (int i = own; i < depth; ++i) stack.push_back(own_frame(addresses[i]));
}

extern "C" [[gnu::always_inline]] inline void __cudaLaunchKernel_helper() { libcudart_static_0a1b(); }
extern "C" void __device_stub__ZN17call_site_program4blurEi() { __cudaLaunchKernel_helper(); }
void blur(int) { __device_stub__ZN17call_site_program4blurEi(); }

template <typename T>
[[gnu::always_inline]] inline void scale(T) {
  __device_stub__ZN17call_site_program4blurEi();
}

// The launch comes last on its line, so that the return address belongs to the next.
#define LAUNCH(call) (launch_line = __LINE__, call)

void blur(float) {  // a launcher that shares the kernel's name
  LAUNCH(blur(1));
}
void cudaBlur() { LAUNCH(blur(1)); }
[[gnu::always_inline]] inline void inlined() { LAUNCH(scale(1.0)); }

}  // namespace call_site_program

namespace launchcheck {
namespace {

namespace program = call_site_program;
constexpr const char* kBlurSymbol = "_ZN17call_site_program4blurEi";

std::string site_text(const std::optional<SourceLocation>& site) {
  return site ? formatted("{}:{} {}", site->file, site->line, site->function) : "none";
}

TEST(CallSites, FindsTheLaunchingLineBehindStubs) {
  struct Case {
    void (*launch)();
    const char* kernel;
    const char* function;
  };
  CallSites sites;
  for (const Case& each : std::initializer_list<Case>{
           {[] { program::blur(1.0F); }, kBlurSymbol, "call_site_program::blur"},
           {program::cudaBlur, kBlurSymbol, "call_site_program::cudaBlur"},
           {program::cudaBlur, "", "call_site_program::cudaBlur"},
           {[] { program::inlined(); }, "_ZN17call_site_program5scaleIdEEvT_", "call_site_program::inlined"},
           {[] { program::launch_line = __LINE__, program::blur(1); }, kBlurSymbol, "operator()"},
       }) {
    each.launch();
    EXPECT_EQ(site_text(sites.locate(program::stack, each.kernel)),
              site_text(SourceLocation{__FILE__, program::launch_line, each.function}));
  }
}

TEST(CallSites, FindsALauncherThatLeftByATailCall) {
  int after = 0;
  program::calls_launcher(after);
  const SourceLocation site = CallSites().locate(program::stack, kBlurSymbol).value_or(SourceLocation());
  EXPECT_EQ(site.function, "call_site_program::ends_with_launch");
  EXPECT_EQ(site.line, program::launch_line);
}

TEST(CallSites, GivesTheAddressInAFileThatCannotBeRead) {
  const TemporaryFolder folder;
  write_file(folder.path("empty"), "");
  write_file(folder.path("cut"), "\177ELF\2\1\1" + std::string(70, '\xff'));
  ASSERT_EQ(mkfifo(folder.path("pipe").c_str(), 0600), 0);
  for (const char* name : {"missing", "empty", "cut", "pipe", ""}) {
    EXPECT_EQ(site_text(CallSites().locate({{folder.path(name), 0x4a1f}}, "k")), folder.path(name) + ":0 0x4a1f");
  }
}

TEST(CallSites, FindsNothingAmongCudaLibraries) {
  EXPECT_EQ(site_text(CallSites().locate({}, "k")), "none");
  EXPECT_EQ(site_text(CallSites().locate({{"/lib/libcupti.so.13", 1}, {"/lib/libcuda.so.1", 2}}, "k")), "none");
}

TEST(CallSites, PassesOverNvidiasLibrariesUnlessTheStackEndsThere) {
  EXPECT_EQ(site_text(CallSites().locate({{"/lib/libcublas.so.13", 1}, {"/app", 2}}, "")), "/app:0 0x2");
  EXPECT_EQ(site_text(CallSites().locate({{"/lib/libcublas.so.13", 1}}, "")), "/lib/libcublas.so.13:0 0x1");
}

TEST(PythonCallSite, SkipsWhatIsNotTheUsers) {
  const std::string others =
      "Stack (most recent call first):\n"
      "  File \"<eval_with_key>.3\", line 5 in forward\n"
      "  File \"/env/lib/python3.11/site-packages/triton/jit.py\", line 9 in run\n"
      "  File \"/tmp/torchinductor_me/ab/cab.py\", line 80 in call\n"
      "  File \"/usr/lib/python3.11/contextlib.py\", line 81 in inner\n"
      "  File \"<frozen runpy>\", line 88 in _run_code\n";
  for (const auto& [last, expected] : std::initializer_list<std::pair<const char*, const char*>>{
           {"", "/env/lib/python3.11/site-packages/triton/jit.py:9 run"},
           {"  File \"/cut/sho", "/env/lib/python3.11/site-packages/triton/jit.py:9 run"},
           {"  File \"a b.py\", line 12 in <module>\r\n  File \"c.py\", line 1 in g\n", "a b.py:12 <module>"},
           {"  File \"x.py\", line ??? in f\n", "x.py:0 f"},
           {R"(  File "caf\xe9/\u6a21\U0001f600\udcff\xz.py", line 3 in \u03b1)", "café/模😀\xff\\xz.py:3 α"},
       }) {
    EXPECT_EQ(site_text(python_call_site(others + last)), expected);
  }
  EXPECT_EQ(site_text(python_call_site("  <no Python frame>\n  File \"<string>\", line 1 in <module>\n")), "none");
}

}  // namespace
}  // namespace launchcheck
