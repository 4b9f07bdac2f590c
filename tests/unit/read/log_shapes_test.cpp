#include <gmock/gmock.h>

#include "base/text.hpp"
#include "log_summary.hpp"

namespace launchcheck {
namespace {

struct LogCase {
  std::string log;
  std::string summary;
  std::string message = {};  ///< a part of the warning or error, if there is one
};

void expect_logs(const std::vector<LogCase>& cases) {
  for (const auto& [log, summary, message] : cases) {
    const std::string got = log_summary(log);
    EXPECT_EQ(got.substr(0, std::min(got.find(" ! b.log: "), got.find(": b.log: "))), summary) << log;
    EXPECT_EQ(contains(got, "b.log"), !message.empty()) << got;
    EXPECT_THAT(got, testing::HasSubstr(message));
  }
}

std::string ptxas_says(const std::string& text) { return "ptxas info    : " + text + "\n"; }
std::string entry_line(const std::string& name, const std::string& target = "sm_86") {
  return ptxas_says("Compiling entry function '" + name + "' for '" + target + "'");
}
std::string frame_lines(const std::string& name, int frame = 0, int spill = 0) {
  return ptxas_says("Function properties for " + name) +
         formatted("    {0} bytes stack frame, {1} bytes spill stores, {1} bytes spill loads\n", frame, spill);
}
std::string used_line(int regs, const std::string& more = "") {
  return ptxas_says(formatted("Used {} registers{}, 364 bytes cmem[0]", regs, more));
}
std::string compiled_lines(const std::string& name, int regs, const std::string& target = "sm_86") {
  return entry_line(name, target) + frame_lines(name) + used_line(regs);
}
std::string linked_lines(int smem, const std::string& target = "") {
  return formatted(
      "nvlink info    : Function properties for 'a':{1}\nnvlink info    : used 60 registers, used 1 barriers, "
      "136 stack, {0} bytes smem, 540 bytes cmem[0], 0 bytes lmem{1}\n",
      smem, target.empty() ? "" : " (target: " + target + ")");
}
std::string dump_header(const std::string& kind, const std::string& target) {
  return "\nFatbin " + kind + " code:\n================\narch = " + target + "\ncode version = [8,5]\nhost = linux\n" +
         (kind == "elf" ? "\nResource usage:\n Common:\n  GLOBAL:0\n" : "");
}
std::string dump_function(const std::string& name,
                          const std::string& numbers = "STACK:0 SHARED:0 LOCAL:0 CONSTANT[0]:364") {
  return " Function " + name + ":\n  REG:8 " + numbers + " TEXTURE:0 SURFACE:0 SAMPLER:0\n";
}

TEST(BuildLog, ReadsPtxasOfEveryEra) {
  expect_logs({
      {"architecture {sm_10}\ncode {\n\tname = a\n\tlmem = 8\n\tsmem = 44\n\treg = 19\n\tbar = 1\n\tbincode {\n",
       "{sm_10 a=19/44/8,bar1}"},
      {ptxas_says("Compiling entry function 'a'") +
           "ptxas info\t: Used 17 registers, 48+0 bytes lmem, 12+16 bytes smem, 20 bytes cmem(0), 8 bytes cmem(1)",
       "{none a=17/28/48}"},
      {entry_line("a", "sm_10") + ptxas_says("Used 0 registers, 4+16 bytes smem"), "{sm_10 a=0/20/0}"},
      {log_fixture("thread_000.log"), "{sm_13 _Z9correlatePfS_S_ii=22/48/0}"},
      {log_fixture("thread_004_before.log"), "{sm_10 _Z5sobelPhS_iiii=16/40/0}"},
      {log_fixture("thread_004_after.log"), "{sm_10 _Z5sobelPhS_iiii=18/40/0}"},
      {entry_line("a") + frame_lines("a", 96, 40) + ptxas_says("Used 48 registers, 2048 bytes smem, 1 textures"),
       "{sm_86 a=48/2048/96,spill80}"},
      {frame_lines("callee", 128, 4) + entry_line("a", "sm_100f") + frame_lines("a") +
           used_line(26, ", used 1 barriers, 128 bytes cumulative stack size, 4096 bytes smem") + frame_lines("b", 512),
       "{sm_100f a=26/4096/128,bar1}"},
      {"ptxas warning : Stack size for entry function 'a' cannot be statically determined\n" + compiled_lines("a", 24),
       "{sm_86 a=24/0/0,recursive}"},
      {ptxas_says("Function properties for a") +
           "ptxas         .     64 bytes stack frame, 80 bytes spill stores, 80 bytes spill loads\n" + used_line(9),
       "{none a=9/0/64,spill160}"},
      {entry_line("Z4blurPfi") + "ptxas : info : Used 30 registers\n", "{sm_86 _Z4blurPfi=30/0/?}"},
      {"Compiling entry function 'a' for 'sm_13'\nUsed 22 registers, 8+16 bytes smem", "{sm_13 a=22/24/0}"},
      {ptxas_says("Overriding maximum register limit 256 for 'a' with  32 of maxrregcount option") +
           compiled_lines("a", 32),
       "{sm_86 a=32/0/0,cap32}"},
      {"ptxas v.ptx, line 9; fatal   : Unsupported .version 9.9; current version is '9.0'", "error", "Unsupported"},
      {"nvcc -G -c a.cu\n" + compiled_lines("a", 8), "{sm_86 debug a=8/0/0}"},
      {"the kernel used 22 registers, ptxas says\nFunction main: done\n", "not a log"},
  });
}

TEST(BuildLog, KeepsDifferingCompilationsApart) {
  const std::string build = compiled_lines("a", 8, "sm_80") + compiled_lines("a", 9, "sm_90");
  expect_logs({
      {build + build, "{sm_80 a=8/0/0; sm_90 a=9/0/0}"},
      {build + compiled_lines("a", 8, "sm_80") + compiled_lines("a", 70, "sm_90"),
       "{sm_80 a=8/0/0; sm_90 a=9/0/0}{sm_80 a=8/0/0; sm_90 a=70/0/0}"},
      {build + compiled_lines("b", 7, "sm_80"), "{sm_80 a=8/0/0; sm_90 a=9/0/0}{sm_80 b=7/0/0}"},
  });
}

TEST(BuildLog, PrefersTheLinkersNumbers) {
  const std::string two = compiled_lines("a", 24, "sm_80") + compiled_lines("a", 24, "sm_90");
  expect_logs({
      {two + linked_lines(4096, "sm_80") + linked_lines(5120, "sm_90"),
       "{sm_80 a=60/4096/136,bar1; sm_90 a=60/4096/136,bar1}"},
      {compiled_lines("a", 24, "sm_90") + linked_lines(5120), "{sm_90 a=60/4096/136,bar1}"},
      {linked_lines(5120), "{none a=60/5120/136,bar1}", "1024 bytes less"},
      {linked_lines(50176), "{none a=60/49152/136,bar1}"},
      {compiled_lines("a", 24) + frame_lines("callee$1"), "{sm_86 unlinked a=24/0/0}"},
      {"nvcc -dc a.cu\n" + compiled_lines("a", 24), "{sm_86 unlinked a=24/0/0}"},
      {"nvcc warning : Resource usage is not shown as the final resource allocation is not done.", "error",
       "link step"},
  });
}

TEST(BuildLog, TurnsLimitErrorsIntoKernels) {
  const std::string shared = "ptxas error   : Entry function 'a' uses too much shared data ";
  expect_logs({
      {shared + "(0xcb20 bytes, 0xc000 max)", "{none a=?/52000/?}", "the build failed"},
      {shared + "(0x4200 bytes + 0x10 bytes system, 0x4000 max)", "{none a=?/16912/?}", "the build failed"},
      {shared + "(0xcb20 bytes, 0xc000 max)\n" + entry_line("a") + used_line(8, ", 52000 bytes smem"),
       "{sm_86 a=8/52000/?}", "the build failed"},
      {"a.cu(1): Error: Formal parameter space overflowed (40008 bytes required, max 32764 bytes allowed) in function "
       "a\n",
       "{none a=?/?/?,params40008}", "the build failed"},
      {"ptxas error   : File uses too much global constant data (0x13880 bytes, 0x10000 max)", "error",
       "constant data"},
  });
}

TEST(BuildLog, NeverGuessesWhoseNumbersALineHolds) {
  const std::string mixed = entry_line("a") + entry_line("b") + used_line(96) + used_line(18);
  expect_logs({
      {mixed, "error", "make -j1"},
      {mixed + compiled_lines("c", 7), "{sm_86 a=?/?/? b=?/?/? c=7/0/0}", "`a` and `b`"},
      {entry_line("a") + compiled_lines("b", 18) + frame_lines("a", 8) + used_line(96), "{sm_86 a=96/0/8 b=18/0/0}"},
      {entry_line("a", "sm_80") + entry_line("a") + frame_lines("a") + used_line(9) + frame_lines("a") + used_line(8),
       "error", "interleaved"},
      {"1>" + entry_line("a") + "2>  " + entry_line("b") + "1>" + used_line(96) + "2>  " + used_line(18),
       "{sm_86 a=96/0/? b=18/0/?}"},
      {compiled_lines("a", 8) + entry_line("b"), "{sm_86 a=8/0/0 b=?/?/?}", "cut off"},
      {entry_line("a") + "ptxas info : Used 8 registers, 40", "{sm_86 a=8/?/?}", "cut off"},
      {used_line(30), "{none unnamed_1=30/0/?}", "without a kernel's name"},
  });
}

TEST(BuildLog, ReadsCuobjdump) {
  const std::string sm80 = dump_header("elf", "sm_80");
  const std::string ptx = dump_header("ptx", "sm_80");
  const std::string with_smem = dump_function("a", "STACK:16 SHARED:5120 LOCAL:0 CONSTANT[0]:540");
  expect_logs({
      {sm80 + with_smem, "{sm_80 a=8/5120/16}"},
      {dump_header("elf", "sm_90a") + with_smem, "{sm_90a a=8/4096/16}"},
      {sm80 + with_smem + dump_header("elf", "sm_90") + with_smem,
       "{sm_80 unlinked a=8/5120/16; sm_90 unlinked a=8/5120/16}"},
      {dump_header("elf", "sm_90") + with_smem + ptx + "ptxasOptions = --compile-only\n",
       "[sm_90 unlinked a=8/5120/16; compute_80 unlinked a=?/?/?]"},
      {sm80 + ptx + sm80 + dump_function("a"), "[sm_80][compute_80 a=?/?/?; sm_80 a=8/0/0]"},
      {sm80 + dump_function("a") + dump_header("elf", "sm_90") + dump_function("b"), "{sm_80 a=8/0/0}{sm_90 b=8/0/0}"},
      {sm80 + dump_function("callee", "STACK:0 SHARED:0 LOCAL:0") +
           dump_function("a", "STACK:UNKNOWN SHARED:0 LOCAL:0 CONSTANT[2]:8 CONSTANT[0]:364"),
       "{sm_80 a=8/0/0,recursive}"},
      {" Function void img::blur<4, true>(float*, int):\n  REG:72 STACK:0 SHARED:0 LOCAL:0\n",
       "{none void img::blur<4, true>(float*, int)=72/0/0}"},
      {sm80 + " Function a:\n", "{sm_80 a=?/?/?}", "cut off"},
      {"ELF file    1: a.1.sm_80.cubin\nELF file    2: a.2.sm_90a.cubin\nPTX file    1: a.1.sm_90.ptx\n",
       "[sm_80; compute_90; sm_90a]"},
      {"PTX file    1: a.1.sm_90.ptx\n", "{compute_90}"},
  });
}

TEST(BuildLog, HoldsNoCode) {
  const Input input = read_build_log("b.log", compiled_lines("a", 8)).value_or(Input{});
  EXPECT_THROW(input.modules.at(0).images.at(0).source->code(), Error);
}

}  // namespace
}  // namespace launchcheck
