#include "source/project.hpp"

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "read/demangle.hpp"
#include "read/memory_image.hpp"
#include "source/compile.hpp"

namespace launchcheck {
namespace {

/// A file, and what must meet the other files before its launches can be judged.
struct ReadFile {
  SourceFile file;
  bool has_kernels = false;
  DeviceFlow flow;
  std::vector<FlowNode> reaching;  ///< for each site on the host
  std::set<std::string> named_in_unread_settings;
};

SourceLocation as_shown(SourceLocation place, const SourceBuild& build) {
  place.file = shown_path((std::filesystem::path(build.directory) / place.file).generic_string());
  return place;
}

void add_unread_setting(const Code& code, std::size_t call, ReadFile& read) {
  for (std::size_t at = call; at < code.partner(code.arguments_of(call)); ++at) {
    if (code.is_name(at)) read.named_in_unread_settings.emplace(code[at]);
  }
}

void add_host_sites(const SourceBuild& build, const CompiledSource& compiled, const Marks& marks, std::size_t index,
                    ReadFile& read) {
  using enum CudaCall::Kind;
  const Code code(compiled.host_code, build.path);
  const auto calls = cuda_calls_in(code);
  read.flow = device_flow_in(code, calls, index);
  std::vector<std::vector<LaunchMark>> copies(calls.size());
  for (const LaunchMark& mark : marks.launches) {
    if (!mark.place && mark.call < calls.size()) copies[mark.call].push_back(mark);
  }
  auto& sites = read.file.sites;
  for (std::size_t id = 0; id < calls.size(); ++id) {
    const auto [kind, at] = calls[id];
    if (kind == kUnreadSetting || (kind == kSetting && marks.are_plain)) add_unread_setting(code, at, read);
    if (!calls[id].launches()) continue;
    SourceSite site{.location = as_shown(code.place(at), build), .copies = std::move(copies[id])};
    // The launch within launchcheck's own header is no site of the user's, unless a call of it was not recognised.
    if (site.copies.empty() && site.location.function == "submit" &&
        contains(compiled.host_code, "namespace launchcheck"))
      continue;
    if (!sites.empty() && sites.back().location == site.location) site.ordinal = sites.back().ordinal + 1;
    site.why_unread = !compiled.failure.empty() || (kind == kLaunch && marks.are_plain) ? "it could not be read"
                      : kind == kUnread ? "its kernel is a handle that is made at run time"
                                        : "the build never instantiates or reaches it";
    sites.push_back(std::move(site));
    read.reaching.push_back(read.flow.reaching[at]);
  }
}

void add_device_sites(const SourceBuild& build, const Marks& marks, SourceFile& file) {
  std::map<SourceLocation, std::vector<LaunchMark>> by_place;
  for (const LaunchMark& mark : marks.launches) {
    if (mark.place) by_place[as_shown(*mark.place, build)].push_back(mark);
  }
  for (auto& [place, copies] : by_place) file.sites.push_back({.location = place, .copies = std::move(copies)});
}

/// For a GPU that the chosen nvcc does not know, another may. If none does, that verdict is unknown.
Image image_from_other_compiler(const SourceBuild& build, Capability gpu, bool is_needed) {
  try {
    return compile_source(build, {gpu}).modules.at(0).images.at(0);
  } catch (const Error& error) {
    return image_in_memory(build.path,
                           {{.target = CodeTarget{gpu}, .unreadable = error.what(), .damaged = is_needed}, {}});
  }
}

bool is_separate(const SourceBuild& build) {
  return std::ranges::any_of(flags_used(build).flags, [](const std::string& flag) {
    return flag.starts_with("-rdc") || flag.starts_with("--relocatable-device-code");
  });
}

ReadFile read_cuda_file(const SourceBuild& build, const ProjectOptions& options, std::size_t index) {
  const CompilerChoice choice = choose_compiler(build, options.source.gpus);
  const CompiledSource compiled =
      compile_with_marks(build, choice.compiler, choice.target_flags, options.reads_launches);
  const Marks marks = read_marks(compiled.marks);
  ReadFile read{
      {.input = {.compiled_with = flags_used(build)}, .settings = marks.settings, .ptx_targets = marks.ptx_targets}};
  Input& input = read.file.input;
  if (!build.missing_compiler.empty()) {
    input.warnings.push_back(
        formatted("the build's compiler, {}, is not an nvcc on this machine, so {} is used, whose "
                  "register counts may differ",
                  build.missing_compiler, choice.compiler));
  }
  if (!compiled.failure.empty())
    input.lose(formatted("{}: its launches cannot be read: {}", build.path, compiled.failure));
  read.has_kernels = !marks.definitions.empty() || marks.ptx_targets.empty();
  if (read.has_kernels || is_separate(build)) {
    Module& module = input.modules.emplace_back(compiled_module(build.path, compiled.fat_binary, compiled.log));
    for (const Capability gpu : choice.out_of_reach)
      module.images.push_back(image_from_other_compiler(build, gpu, options.needs_each_gpu));
    for (const auto& [symbol, place] : marks.definitions) module.definitions[symbol] = as_shown(place, build);
  }
  if (!options.reads_launches) return read;
  add_host_sites(build, compiled, marks, index, read);
  add_device_sites(build, marks, read.file);
  return read;
}

/// Another file of the build is not compiled, but it may test the device before it calls one that is, or make an
/// opt-in.
ReadFile read_other_file(const std::string& path, std::size_t index) {
  ReadFile read;
  std::error_code ignored;
  const std::string text = std::filesystem::is_regular_file(path, ignored) ? read_file(path) : "";
  if (!contains(lower(text), "cuda")) return read;
  const Code code(text, path);
  read.flow = device_flow_in(code, {}, index);
  for (const CudaCall& call : cuda_calls_in(code)) {
    if (!call.launches()) add_unread_setting(code, call.at, read);
  }
  return read;
}

/// The functions that the files call and none of them defines.
std::set<std::string> unseen_functions(const std::vector<ReadFile>& files) {
  std::set<std::string> unseen;
  for (const ReadFile& read : files)
    unseen.insert(read.flow.called_elsewhere.begin(), read.flow.called_elsewhere.end());
  for (const ReadFile& read : files) {
    for (const std::string& name : read.flow.defined) unseen.erase(name);
    for (const Module& module : read.file.input.modules) {
      for (const auto& kernel : module.definitions) {
        const std::string name = function_name(demangle(kernel.first));
        unseen.erase(name.substr(name.rfind(':') + 1));
      }
    }
  }
  return unseen;
}

}  // namespace

Project read_project(const std::vector<std::string>& paths, const ProjectOptions& options) {
  const ProjectBuilds builds = paths.empty() ? project_builds(options.source) : source_builds(paths, options.source);
  std::vector<ReadFile> files(builds.cuda.size() + (options.reads_launches ? builds.other_files.size() : 0));
  const std::string subject = builds.cuda.size() == 1 ? builds.cuda[0].path : counted(std::ssize(builds.cuda), "file");
  Progress progress("compiling " + subject, builds.cuda.size());
  parallel_for(files.size(), [&](std::size_t index) {
    try {
      files[index] = index < builds.cuda.size()
                         ? read_cuda_file(builds.cuda[index], options, index)
                         : read_other_file(builds.other_files[index - builds.cuda.size()], index);
    } catch (const Error& error) {
      if (builds.cuda.size() == 1) throw;
      files[index].file.input.lose(error.what());
    }
    if (index < builds.cuda.size()) progress.advance();
  });

  std::vector<SeparateModule> separate;
  for (std::size_t i = 0; i < builds.cuda.size(); ++i) {
    if (auto& modules = files[i].file.input.modules; !modules.empty() && is_separate(builds.cuda[i]))
      separate.push_back({&modules.front(), files[i].flow.defined.contains("main")});
  }
  link_separate_code(separate);

  Project project{.has_launches = options.reads_launches};
  std::vector<FlowEdge> edges;
  bool has_main = false;
  bool has_every_file = true;
  for (ReadFile& read : files) {
    edges.insert(edges.end(), read.flow.edges.begin(), read.flow.edges.end());
    read.flow.edges = {};
    project.named_in_unread_settings.merge(read.named_in_unread_settings);
    has_main |= read.flow.defined.contains("main");
    has_every_file &= !read.file.input.incomplete;
  }
  const auto unseen = unseen_functions(files);
  project.is_whole = has_every_file && (!options.source.compile_commands.empty() || (has_main && unseen.empty()));
  const DeviceTests tests(std::move(edges), unseen);
  files.resize(builds.cuda.size());
  for (ReadFile& read : files) {
    project.has_main_or_every_file |= paths.empty() || read.flow.defined.contains("main");
    for (std::size_t i = 0; i < read.reaching.size(); ++i) read.file.sites[i].tests = tests.before(read.reaching[i]);
    if (!read.has_kernels) read.file.input.modules.clear();
    project.files.push_back(std::move(read.file));
  }
  return project;
}

}  // namespace launchcheck
