#include "fuzz/targets.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "base/file.hpp"
#include "base/text.hpp"
#include "check/kernel_pattern.hpp"
#include "check/listing.hpp"
#include "compat/compat.hpp"
#include "compat/gaps.hpp"
#include "doctor/doctor.hpp"
#include "explain/explain.hpp"
#include "judge/emulated_gpu.hpp"
#include "read/archive/reader.hpp"
#include "read/archive/zip_directory.hpp"
#include "read/binary/archive.hpp"
#include "read/demangle.hpp"
#include "read/text/columns.hpp"
#include "read/text/compile_commands.hpp"
#include "read/text/decode.hpp"
#include "read/triton_cache.hpp"
#include "registers/kernel_declaration.hpp"
#include "rescue/ptx_rewriting.hpp"
#include "source/project.hpp"
#include "toolkit/nvcc.hpp"
#include "toolkit/nvdisasm.hpp"
#include "toolkit/ptxas.hpp"
#include "watch/channel.hpp"
#include "watch/dispatcher.hpp"

namespace launchcheck::fuzz {
namespace {

/// Judging many more launches of one input would only slow the search.
constexpr std::size_t kMostJudged = 4;

const std::vector<GpuHandle>& some_gpus() {
  static const auto gpus = resolve_gpu_list("sm_52,sm_90,sm_100");
  return gpus;
}

void judge_a_kernel(const std::vector<Input>& inputs) {
  const GpuHandle& gpu = some_gpus()[1];
  const KernelHandle kernel = KernelSet(inputs, {gpu->arch.capability}).find("").back();
  report({check({.gpu = gpu, .launch = {.block = Dim3{512}}, .kernel = kernel})});
}

void feed_gpu_names(std::string_view text) { resolve_gpu_list(text); }

void feed_symbol(std::string_view symbol) { no_match_message("blur", {function_name(demangle(symbol))}); }

void feed_pattern(std::string_view pattern) {
  constexpr std::string_view kSymbol = "_ZN2ns4blurILi3EfEEvPT0_i", kName = "void ns::blur<3, float>(float*, int)";
  PatternIndex index({std::string(pattern), "blur"});
  index.add_kernel(kSymbol, kName);
  // The index must never hide a kernel that fits. fnmatch() ends a pattern at a zero byte.
  const bool is_hidden = index.candidates(pattern) == std::vector<std::size_t>() && pattern.find('\0') == pattern.npos;
  if (name_fit(pattern, kSymbol, kName) != NameFit::kNone && is_hidden) std::abort();
  GapJudge({std::string(pattern)}).accepts_file("libblur.so", {75});
}

void feed_option_value(std::string_view value) {
  for (const Column& column : columns()) {
    or_refused([&] {
      Scenario scenario;
      column.set(scenario, value);
      column.get(scenario);
    });
  }
}

void feed_compile_commands(std::string_view json) { read_compile_commands("compile_commands.json", json); }

void feed_flags(std::string_view line) {
  code_options(line);
  const auto flags = shell_words(line);
  if (contains(join(flags, " "), "-opt")) return;  // it may name another file
  require_inert_flags(source_build("/blur.cu", {.flags = flags}).flags);
}

void feed_triton_metadata(std::string_view json) {
  const auto read_small = [&](const std::string& /*path*/, std::uint64_t /*most*/) { return std::string(json); };
  const Input input = read_with_triton_launch("scale.cubin", read_small, [] { return Input{{Module()}}; });
  if (const auto& launch = input.modules.front().triton_launch) check({.gpu = some_gpus()[1], .launch = *launch});
}

void feed_source(std::string_view source) {
  for (const KernelDefinition& definition : find_definitions({std::string(source)}, "blur")) {
    std::vector<AttributeEdit> edits;
    for (const AttributePlace& place : definition) edits.push_back({place, "__launch_bounds__(256)"});
    with_attributes(std::string(source), edits);
  }
}

void feed_ptx_to_rewrite(std::string_view ptx) {
  or_refused([&] { capped_ptx(ptx, {{"blur", 32}}); });
  kernel_copy_ptx(ptx, "blur");
}

void feed_listing(std::string_view listing) { read_listings(listing, listing, "blur"); }

/// The first byte, a digit in the seeds, chooses the parser for the rest.
void feed_one_of(std::string_view bytes, const std::vector<void (*)(std::string_view)>& parsers) {
  if (!bytes.empty()) parsers[static_cast<unsigned char>(bytes[0] - '0') % parsers.size()](bytes.substr(1));
}

}  // namespace

void feed_input(std::string_view bytes) {
  if (bytes.starts_with(kThinArchiveMagic)) return;  // it names other files
  const std::vector<Input> inputs{read_input("fuzz", std::string(bytes))};
  Warnings warnings;
  const auto keep_nothing = [](const std::vector<ListedKernel>& /*kernels*/) { return [] {}; };
  list_kernels(inputs, {}, keep_nothing, warnings);
  or_refused([&] { compatibility_of(inputs, {.gpus = {some_gpus()[1]}, .names_kernels = true}, warnings); });
  judge_a_kernel(inputs);
}

void feed_zip(std::string_view bytes) {
  // Only members of megabytes go this way by themselves.
  for (const auto& [start, member] : large_deflated_members(Region::borrowing(bytes), 0)) {
    if (has_fast_inflater()) or_refused([&, &member = member] { fast_inflater(member)(); });
  }
  feed_input(bytes);
}

void feed_environment(std::string_view bytes) {
  if (!starts_like_tar(bytes)) return;  // anything else would be taken for an interpreter
  static const TemporaryFolder folder;
  write_file(folder.path("image"), bytes);
  Warnings warnings;
  diagnose({{folder.path("image")}, {some_gpus()[1]}, Version(570, 124)}, warnings);
}

void feed_table(std::string_view bytes) {
  or_refused([&] { feed_input(bytes); });  // a baseline is a table too
  Request request{.tables = {read_launch_table("fuzz", bytes)}};
  LaunchTable& table = request.tables.front();
  std::ranges::replace(table.columns, std::string("binary"), std::string());
  table.rows.resize(std::min(table.rows.size(), kMostJudged));
  const auto lacks_gpu = [&](const CsvRecord& row) { return table.cell(row, "gpu").empty(); };
  if (std::ranges::any_of(table.rows, lacks_gpu)) request.gpus = {some_gpus()[1]};
  Warnings warnings;
  auto scenarios = scenarios_of(request, warnings).all();
  scenarios.resize(std::min(scenarios.size(), kMostJudged));
  report(check_all(scenarios));
}

void feed_paste(std::string_view bytes) {
  const auto text = decode_text(bytes);
  if (const auto explanation = text ? explain_paste(*text, {}) : std::nullopt) report(explanation->verdicts);
}

void feed_names(std::string_view bytes) {
  feed_one_of(bytes, {feed_symbol, feed_gpu_names, feed_option_value, feed_pattern});
}

void feed_build(std::string_view bytes) {
  feed_one_of(
      bytes, {feed_compile_commands, feed_flags, feed_triton_metadata, feed_source, feed_listing, feed_ptx_to_rewrite});
}

void feed_launches(std::string_view text) {
  accepted_in(text);
  const HostCode host(text, {});
  read_marks(host.marks_in(text));
  read_marks(text);
  DeviceTests(device_flow_in(host.code(), cuda_calls_in(host.code()), 0).edges, {}).before(0);
  or_refused([&] { read_marks(marks_in_ptx(text)); });
  host.with_marks(Probing::kThroughHelpers);
}

/// A search must not wander into this machine's files.
template <typename Message>
void forget_files(Message& message) {
  if constexpr (requires { message.call; }) message.call.binary = {}, message.call.site.stack = {};
  if constexpr (requires { message.site; }) message.site.stack = {};
  if constexpr (requires { message.device.driver_file; }) message.device.driver_file = {};
  if constexpr (requires { message.device->driver_file; }) {
    if (message.device) message.device->driver_file = {};
  }
  if constexpr (requires { message.place; }) message.place = {};
  if constexpr (requires { message.code.binary; }) message.code.binary = {};
  if constexpr (requires { message.launch.call; }) forget_files(message.launch);
  if constexpr (requires { message.binary; }) message.binary = {};
}

/// Calls `feed` with a handler that judges messages as a dry run does.
template <typename Feed>
void with_dispatcher(protocol::Ledger& ledger, const Feed& feed) {
  std::vector<std::string> notes;
  const Scenario emulated{.gpu = with_one_size(*some_gpus()[1], notes)};
  const Reporting reporting{true, nullptr, [](const Verdict& verdict) { report({verdict}); },
                            [](const Verdict& verdict) { return verdict.kernel; }};
  Dispatcher dispatcher({emulated}, reporting, 1, false, ledger);
  feed([&](protocol::Message message) {
    std::visit([](auto& content) { forget_files(content); }, message);
    // That one only writes to the cache.
    return std::holds_alternative<protocol::Compilation>(message) ? std::string() : dispatcher(std::move(message));
  });
  dispatcher.finish(1);
}

void feed_recording(std::string_view bytes) {
  const std::unique_ptr<protocol::Ledger, void (*)(protocol::Ledger*)> ledger(
      static_cast<protocol::Ledger*>(
          mmap(nullptr, sizeof(protocol::Ledger), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
      [](protocol::Ledger* memory) { munmap(memory, sizeof *memory); });
  with_dispatcher(*ledger, [&](const Channel::Handler& handle) {
    for (const std::string_view part : split(bytes, '\0')) {
      try {
        handle(protocol::Decoder::whole<protocol::Message>(part));
      } catch (const std::exception&) {  // the channel counts it as lost
        continue;
      }
    }
  });
}

/// Each part is one connection. One that starts with `!` lacks the secret, and one with `?` is left unfinished.
void feed_channel(std::string_view bytes) {
  constexpr std::size_t kMostParts = 16;
  const TemporaryFolder folder;
  Channel channel(folder.path());
  const std::string secret = channel.setting().substr(0, protocol::kSecretBytes);
  const protocol::SocketAddress address(folder.path("channel"));
  std::vector<Descriptor> unfinished;
  const auto send_parts = [&] {
    for (std::size_t i = 0; i < kMostParts && !bytes.empty(); ++i) {
      const std::string_view part = take_piece(bytes, '\0');
      const std::string sent = (part.starts_with('!') ? "" : secret) + std::string(part);
      Descriptor connection(socket(AF_UNIX, SOCK_STREAM, 0));
      if (connect(connection.get(), address.get(), address.size) != 0) std::abort();
      if (part.starts_with('?')) {
        send(connection.get(), sent.data(), sent.size(), MSG_NOSIGNAL);
        unfinished.push_back(std::move(connection));
      } else {
        protocol::send_and_end(connection.get(), sent);
      }
    }
  };
  with_dispatcher(channel.ledger(), [&](const Channel::Handler& handle) { channel.serve(handle, send_parts); });
}

}  // namespace launchcheck::fuzz
