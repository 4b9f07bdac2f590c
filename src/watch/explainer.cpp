#include "watch/explainer.hpp"

#include <algorithm>
#include <filesystem>

#include "analysis/recorded.hpp"
#include "base/format.hpp"
#include "hardware/cuda_errors.hpp"
#include "model/check.hpp"
#include "model/columns.hpp"
#include "model/values.hpp"
#include "toolkit/local_gpus.hpp"

namespace launchcheck {
namespace {

bool code_did_not_load(int code) {
  const CudaError* error = find_cuda_error(code);
  return error != nullptr && error->stage == "load";
}

Launch launch_in(const Event& event) {
  Scenario scenario;
  for (const char* column : {"grid", "block", "cluster", "cooperative", "non_portable_cluster"}) {
    if (event.fields.contains(column)) find_column(column)->set(scenario, event.text(column));
  }
  const auto bytes = [&](std::string_view key) {
    return std::min<std::int64_t>(event.number(key).value_or(INT64_MAX), UINT32_MAX);
  };
  if (event.fields.contains("dynamic_smem")) scenario.launch.dynamic_smem = bytes("dynamic_smem");
  if (event.fields.contains("argument_bytes")) scenario.launch.argument_bytes = bytes("argument_bytes");
  scenario.launch.carveout = event.number("carveout");
  return scenario.launch;
}

/// The driver's numbers, over what only the binary shows.
Resources reported_resources(const Event& event, const Architecture& arch, Resources resources) {
  resources.regs = event.number("regs");
  resources.static_smem = event.number("static_smem");
  resources.stack = event.number("stack");
  if (event.number("params")) resources.params = event.number("params");
  if (event.fields.contains("required_cluster"))
    resources.required_cluster = parse_dim3(event.text("required_cluster"));
  resources.explicit_cluster |= event.fields.contains("explicit_cluster");
  const auto by_registers = most_threads(arch, resources.regs.value_or(0));
  const auto max_block = event.number("max_block").value_or(by_registers);
  if (max_block < by_registers && !resources.launch_bounds) resources.launch_bounds = max_block;
  return resources;
}

bool same_error(int predicted, int seen) {
  const auto plain = [](int code) {
    // Which of each pair comes depends on the runtime's version, which a recording does not hold.
    return code == kInvalidConfiguration ? kInvalidValue : code == kInvalidDeviceFunction ? kNoKernelImage : code;
  };
  return plain(predicted) == plain(seen);
}

/// The model can say nothing of a failure to load code that it could not read.
bool failed_to_load_unread_code(const Event& event, const Verdict& verdict) {
  return code_did_not_load(error_of(event)) && Situation(verdict.scenario).source == CodeSource::kUnreadable;
}

bool model_agrees(const Event& event, const Verdict& verdict) {
  if (event.kind == "opt_in") return verdict.opt_in_error != kSuccess;
  if (!verdict.launches || failed_to_load_unread_code(event, verdict)) return true;
  const auto from_driver = event.number("driver_error");
  const auto predicted = from_driver ? verdict.errors.driver : verdict.errors.runtime;
  return predicted && same_error(*predicted, static_cast<int>(from_driver.value_or(error_of(event))));
}

/// Where the code could not be read, the error itself still names the rule.
void add_load_finding(int error, Verdict& verdict) {
  if (error != kNoKernelImage && error != kInvalidDeviceFunction && error != kUnsupportedPtxVersion) return;
  Finding finding{error == kUnsupportedPtxVersion ? Rule::kPtxVersion : Rule::kNoImage, Severity::kError};
  finding.message = error == kUnsupportedPtxVersion
                        ? "the PTX is newer than the driver can compile"
                        : "there is no code that runs on " + verdict.scenario.gpu->arch.capability.name();
  std::erase_if(verdict.findings, [&](const Finding& other) {
    if (other.rule == Rule::kNoImage) finding.notes.push_back(other.message);
    return other.rule == Rule::kNoImage;
  });
  verdict.findings.insert(verdict.findings.begin(), finding);
}

std::string remark_on(int error, const Verdict& verdict, bool agrees) {
  if (error != kSuccess && !is_launch_error(error)) {
    const CudaError* known = find_cuda_error(error);
    return known != nullptr && known->stage == "run"
               ? "this is the fault of an earlier kernel, which all later calls repeat; compute-sanitizer finds it"
               : "this error is about the call or its stream, not the size of the launch";
  }
  if (agrees) return {};
  const std::string expected = verdict.fails() ? "a failure: " + verdict.findings.front().message : "success";
  return formatted(
      "launchcheck's model disagrees with the GPU here, and expected {}; please file a bug report with this output",
      expected);
}

/// The driver checks a graph node's registers only when the graph is instantiated, and the node may change until then.
bool awaits_graph(const Event& event, const Verdict& verdict) {
  return error_of(event) == kSuccess && verdict.fails() && (event.kind == "node" || event.fields.contains("captured"));
}

void adopt_outcome(const Event& event, Verdict& verdict) {
  const int error = error_of(event);
  const bool judged = error == kSuccess || is_launch_error(error);
  const bool agrees = judged && model_agrees(event, verdict);
  verdict.sighting = {.binary = event.text("binary"), .observed = true, .remark = remark_on(error, verdict, agrees)};
  if (judged) verdict.sighting->model_agrees = agrees;
  if (event.kind == "opt_in" && !code_did_not_load(error)) {
    verdict.opt_in_error = error;
    return;
  }
  if (error == kSuccess || !judged)
    std::erase_if(verdict.findings, [](const Finding& finding) { return finding.severity == Severity::kError; });
  if (failed_to_load_unread_code(event, verdict)) add_load_finding(error, verdict);
  verdict.launches = error == kSuccess;
  verdict.errors.runtime = error;
  if (const auto from_driver = event.number("driver_error")) verdict.errors.driver = static_cast<int>(*from_driver);
  if (error != kSuccess) {
    if (!event.number("driver_error") && !agrees) verdict.errors.driver.reset();
    verdict.blocks_per_sm = 0;
    verdict.occupancy = 0;
  }
}

}  // namespace

int error_of(const Event& event) {
  return static_cast<int>(event.number("runtime_error").value_or(event.number("driver_error").value_or(0)));
}

bool is_launch_error(int code) {
  const CudaError* error = find_cuda_error(code);
  return error != nullptr && (error->stage == "launch" || error->stage == "load" || code == kNotSupported);
}

GpuHandle Explainer::gpu_of(const Event& event) {
  const auto sm = event.number("sm");
  if (!sm) return nullptr;
  GpuHandle& gpu = gpus_[event.text("gpu") + event.text("sm_count") + event.text("memory")];
  if (!gpu)
    gpu = reported_gpu(event.text("gpu"), {static_cast<int>(*sm)}, {event.number("sm_count"), event.number("memory")});
  return gpu;
}

KernelHandle Explainer::kernel_of(const Event& event, const Scenario& scenario, bool reads_binary) {
  const Architecture& arch = scenario.gpu->arch;
  const std::string symbol = event.text("symbol");
  const bool has_numbers = event.number("regs").has_value();
  KernelHandle built;
  if (reads_binary && (!symbol.empty() || event.kind == "load")) {
    const std::string image = event.text("image");
    const std::string path =
        image.empty() ? event.text("binary") : (std::filesystem::path(event.process).parent_path() / image).string();
    built = binaries_.kernel(path, symbol, {arch.capability});
    if (built->compiled && !has_numbers && !code_did_not_load(error_of(event)))
      binaries_.open(path, {arch.capability})->estimate({built});
  }
  if (!has_numbers && built) return built;
  if (!has_numbers) return unknown_kernel(symbol, event.text("binary"), "the driver was not asked about this kernel");
  const Resources from_binary = built ? Situation({.gpu = scenario.gpu, .kernel = built}).resources : Resources{};
  Resources resources = reported_resources(event, arch, from_binary);
  // A bound equal to the registers' limit shows only in the error that a larger block gets.
  const bool over = scenario.launch.block && scenario.launch.block->volume() > event.number("max_block");
  const bool binary_tells = built && built->compiled;
  if (!binary_tells && over && error_of(event) == kInvalidValue &&
      check({.gpu = scenario.gpu, .launch = scenario.launch, .stated = resources}, Fixes::kWithout).cause() ==
          name_of(Rule::kRegisters)) {
    resources.launch_bounds = event.number("max_block");
  }
  return observed_kernel(symbol, event.text("binary"), resources, built ? built->runtime : std::nullopt);
}

void Explainer::add_opt_in(const Event& event, Scenario& scenario) {
  const Architecture& arch = scenario.gpu->arch;
  const std::pair kernel(event.process, event.text("symbol"));
  const auto static_smem = event.number("static_smem").value_or(0);
  const auto limit = event.number("max_dynamic");
  auto& opt_in = scenario.launch.opt_in;
  if (event.kind == "opt_in") {
    opt_in = refused_[kernel] = event.number("asked").value_or(0);
  } else if (limit && limit != std::max<std::int64_t>(0, arch.smem_per_block - static_smem)) {
    // A program that asks for exactly the most has almost always asked the device what that is.
    opt_in =
        limit == arch.smem_per_block_optin - static_smem && limit != scenario.launch.dynamic_smem ? kOptInMax : *limit;
  } else if (const auto refused = refused_.find(kernel); refused != refused_.end()) {
    opt_in = refused->second;
  } else if (!limit && scenario.launch.dynamic_smem > 0) {
    opt_in = kOptInMax;  // not known, so it must not be blamed
  }
}

Verdict Explainer::predict(const Event& event) {
  Scenario scenario = played_.value();
  scenario.launch = launch_in(event);
  const auto runtime = Version::parse(event.text("runtime"));
  const std::string symbol = event.text("symbol");
  const std::pair key(event.process, symbol);
  if (event.kind == "opt_in") refused_[key] = event.number("asked").value_or(0);
  scenario.launch.opt_in = event.kind == "opt_in" ? std::nullopt : event.number("opt_in");
  if (!scenario.launch.opt_in && refused_.contains(key)) scenario.launch.opt_in = refused_[key];

  if (event.kind == "start") {
    scenario.toolkit = runtime;
  } else {
    const std::vector<Capability> gpu{scenario.gpu->arch.capability};
    scenario.kernel = binaries_.kernel(event.text("binary"), symbol, gpu);
    if (scenario.kernel->compiled) binaries_.open(event.text("binary"), gpu)->estimate({scenario.kernel});
    const Resources in_file = Situation(scenario).resources;
    // Two source files may each have a static kernel of this name; the guest knows which one ran.
    if (event.number("regs") &&
        (in_file.regs != event.number("regs") || in_file.static_smem != event.number("static_smem") ||
         in_file.launch_bounds != event.number("max_block"))) {
      scenario.kernel =
          observed_kernel(symbol, event.text("binary"), reported_resources(event, scenario.gpu->arch, {}), runtime);
    }
    auto with_runtime = std::make_shared<Kernel>(*scenario.kernel);
    with_runtime->runtime = runtime;
    scenario.kernel = with_runtime;
  }
  Verdict verdict = check(scenario);
  verdict.sighting = {.binary = event.text("binary")};
  return verdict;
}

std::optional<Verdict> Explainer::explain(const Event& event) {
  if (played_) return predict(event);
  Scenario scenario{.gpu = gpu_of(event), .launch = launch_in(event)};
  if (!scenario.gpu) return std::nullopt;
  const auto [driver, is_new] = drivers_.try_emplace(event.text("driver_file"));
  if (is_new) driver->second = driver_version(driver->first, static_cast<int>(event.number("cuda").value_or(0)));
  scenario.driver = driver->second;
  add_opt_in(event, scenario);

  // Reading a large library takes seconds, so a launch that works is first judged from the driver's numbers alone.
  const bool failed = is_launch_error(error_of(event));
  scenario.kernel = kernel_of(event, scenario, failed);
  Verdict verdict = check(scenario);
  if (!failed && verdict.fails()) {
    scenario.kernel = kernel_of(event, scenario, true);
    verdict = check(scenario);
  }
  if (awaits_graph(event, verdict)) {
    verdict.sighting = {
        .binary = event.text("binary"),
        .remark = "CUDA takes this into a graph, and gives the error only when the graph is instantiated"};
    verdict.launches.reset();
  } else {
    adopt_outcome(event, verdict);
  }
  return verdict;
}

}  // namespace launchcheck
