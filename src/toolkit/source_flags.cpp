// source_build(): which of a project's compiler flags matter for its device code.

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/platform.hpp"
#include "base/text.hpp"
#include "read/text/compile_commands.hpp"
#include "read/text/decode.hpp"
#include "toolkit/nvcc.hpp"

namespace launchcheck {
namespace {

std::string nearest_database(const std::filesystem::path& source) {
  std::error_code ignored;
  for (auto folder = source.parent_path(); folder != folder.root_path(); folder = folder.parent_path()) {
    for (const char* name : {"compile_commands.json", "build/compile_commands.json"}) {
      if (std::filesystem::is_regular_file(folder / name, ignored)) return (folder / name).generic_string();
    }
    if (std::filesystem::exists(folder / ".git", ignored)) break;
  }
  return {};
}

bool is_any_of(std::string_view word, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, word) > 0;
}

void add_targets(std::string_view value, SourceBuild& build) {
  for (const auto word : words(value, "=,[]\"\\")) {
    if (const auto target = CodeTarget::parse(word)) build.targets.push_back(*target);
  }
}

/// Puts the content of each options file in its place, so that those flags are seen and checked like the others.
std::vector<std::string> with_options_files_read(const std::vector<std::string>& flags,
                                                 const std::filesystem::path& directory, int& files_left) {
  std::vector<std::string> all;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    std::string_view files = flags[i];
    if (!is_any_of(take_piece(files, '='), {"-optf", "--options-file"})) {
      all.push_back(flags[i]);
      continue;
    }
    if (files.empty() && i + 1 < flags.size()) files = flags[++i];
    for (const auto name : words(files, ",")) {
      const std::string file = std::filesystem::absolute(directory / name).generic_string();
      if (std::error_code ignored; !std::filesystem::is_regular_file(file, ignored))
        fail("{}: no such options file", file);
      if (--files_left < 0) fail("{}: options files name each other without end", file);
      const std::string text = decode_text(read_file(file)).value_or("");
      const auto inner = in_context(file, [&] { return shell_words(text); });
      std::ranges::move(with_options_files_read(inner, directory, files_left), std::back_inserter(all));
    }
  }
  return all;
}

bool is_cpp_file(const std::filesystem::path& file) {
  return is_any_of(lower(file.extension().string()), {".cpp", ".cc", ".cxx", ".c"});
}

bool is_input_file(const std::string& word, const SourceBuild& build) {
  const std::filesystem::path file = word;
  return !word.starts_with('-') && !contains(word, "=") &&
         (is_cpp_file(file) || is_any_of(file.extension().string(), {".cu", ".o"}) ||
          file.filename() == std::filesystem::path(build.path).filename());
}

/// Leaves out the flags that name the target, the output or the kind of output.
void add_flags(const std::vector<std::string>& flags, SourceBuild& build) {
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const std::string_view name = split(flags[i], '=').front();
    const bool names_target =
        is_any_of(name, {"-arch", "--gpu-architecture", "-code", "--gpu-code", "-gencode", "--generate-code"});
    if (names_target ||
        is_any_of(name, {"-o", "--output-file", "-MF", "-MT", "--dependency-output", "-x", "--x", "-keep-dir",
                         "--keep-dir", "-odir", "--output-directory", "-time", "--time"})) {
      const bool takes_next = name.size() == flags[i].size() && i + 1 < flags.size();
      if (names_target) build.target_flags.push_back(takes_next ? flags[i] + "=" + flags[i + 1] : flags[i]);
      if (takes_next) ++i;
      if (names_target) add_targets(flags[i], build);
    } else if (is_any_of(name, {"-dc", "--device-c"})) {
      build.flags.emplace_back("-rdc=true");
    } else if (!is_any_of(name, {"-c",      "--compile",   "-ptx",
                                 "-cubin",  "-fatbin",     "-MD",
                                 "-MMD",    "-MP",         "--generate-dependencies-with-compile",
                                 "--ptx",   "--cubin",     "--fatbin",
                                 "-dw",     "--device-w",  "-keep",
                                 "--keep",  "-save-temps", "--save-temps",
                                 "-shared", "--shared",    "-lib",
                                 "--lib"}) &&
               !is_input_file(flags[i], build)) {
      build.flags.push_back(flags[i]);
    }
  }
}

/// Of another compiler's flags, nvcc takes those of the preprocessor and the language.
std::vector<std::string> portable_flags(const std::vector<std::string>& flags) {
  std::vector<std::string> kept;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (is_any_of(flags[i], {"-I", "-D", "-U", "-isystem", "-include"}) && i + 1 < flags.size()) {
      kept.insert(kept.end(), {flags[i], flags[i + 1]});
      ++i;
    } else if (is_any_of(flags[i].substr(0, 2), {"-I", "-D", "-U"}) || flags[i].starts_with("-std=c++")) {
      kept.push_back(flags[i]);
    } else if (flags[i].starts_with("--cuda-gpu-arch=sm_") || flags[i].starts_with("--offload-arch=sm_")) {
      kept.push_back(formatted("-gencode=arch=compute_{0},code=sm_{0}", flags[i].substr(flags[i].rfind('_') + 1)));
    }
  }
  return kept;
}

std::string absolute_folders(std::string_view list) {
  std::vector<std::string> folders;
  for (const auto folder : words(list, ",")) folders.push_back(std::filesystem::absolute(folder).generic_string());
  return join(folders, ",");
}

/// The user's own include paths are relative to where the user is, and nvcc may run elsewhere.
std::vector<std::string> with_absolute_includes(std::vector<std::string> flags) {
  bool is_value = false;
  for (std::string& flag : flags) {
    const std::string name(split(flag, '=').front());
    const bool names_folders = is_any_of(name, {"-I", "--include-path", "-isystem", "--system-include"});
    if (std::exchange(is_value, false)) {
      flag = absolute_folders(flag);
    } else if (names_folders && name == flag) {
      is_value = true;
    } else if (names_folders || flag.starts_with("-I")) {
      const std::size_t start = names_folders ? name.size() + 1 : 2;
      flag = flag.substr(0, start) + absolute_folders(flag.substr(start));
    }
  }
  return flags;
}

bool is_nvcc(const std::string& word) { return word.ends_with("nvcc") || word.ends_with("nvcc.exe"); }

bool compiles_cuda(const CompileCommand& command) {
  const auto& flags = command.arguments;
  const auto is_cuda = [](const std::string& flag, const std::string& next) {
    return is_any_of(flag, {"-x=cu", "--x=cu", "-xcuda"}) || (is_any_of(flag, {"-x", "--x"}) && next.starts_with("cu"));
  };
  return lower(command.file).ends_with(".cu") || std::ranges::adjacent_find(flags, is_cuda) != flags.end();
}

/// The compilation databases, each read once.
class Databases {
 public:
  explicit Databases(const SourceOptions& options) : named_(options.compile_commands) {
    if (std::error_code ignored; std::filesystem::is_directory(named_, ignored))
      named_ = (std::filesystem::path(named_) / "compile_commands.json").generic_string();
    if (std::error_code ignored; !named_.empty() && !std::filesystem::exists(named_, ignored))
      fail(
          "{}: there is no such file; CMake writes it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, and for Make there is "
          "Bear",
          named_);
  }

  std::string file_for(const std::string& source) const {
    return named_.empty() ? nearest_database(std::filesystem::absolute(source).lexically_normal()) : named_;
  }

  const std::vector<CompileCommand>& commands_in(const std::string& file) {
    if (!file.empty() && !read_.contains(file)) read_[file] = read_compile_commands(file, read_file(file));
    return read_[file];
  }

  const CompileCommand* command_for(const std::string& source) {
    for (const CompileCommand& command : commands_in(file_for(source))) {
      if (std::error_code ignored; std::filesystem::equivalent(command.file, source, ignored)) return &command;
    }
    return nullptr;
  }

 private:
  std::string named_;
  std::map<std::string, std::vector<CompileCommand>> read_;
};

void follow_command(const CompileCommand& command, SourceBuild& build, int& files_left) {
  build.directory = command.directory;
  const auto& words = command.arguments;
  const auto nvcc = std::ranges::find_if(words, is_nvcc);
  if (nvcc == words.end()) {
    build.missing_compiler = words.empty() ? "" : words.front();
    return add_flags(portable_flags(words), build);
  }
  add_flags(with_options_files_read({nvcc + 1, words.end()}, build.directory, files_left), build);
  if (!std::filesystem::path(*nvcc).has_parent_path()) return;
  const auto path = std::filesystem::absolute(std::filesystem::path(build.directory) / *nvcc).generic_string();
  (platform::is_program(path) ? build.compiler : build.missing_compiler) = path;
}

SourceBuild build_for(const std::string& path, const std::string& database, const CompileCommand* command,
                      const SourceOptions& options) {
  SourceBuild build{path};
  int files_left = 100;
  if (command != nullptr) {
    build.compile_commands = database;
    follow_command(*command, build, files_left);
  } else if (!options.compile_commands.empty()) {
    fail("{}: has no entry for {}", database, path);
  }
  // The command line's targets replace the build's.
  const auto build_targets = std::exchange(build.target_flags, {});
  add_flags(with_absolute_includes(with_options_files_read(options.flags, "", files_left)), build);
  if (build.target_flags.empty()) build.target_flags = build_targets;
  const std::string ambient = environment("NVCC_PREPEND_FLAGS") + " " + environment("NVCC_APPEND_FLAGS");
  // nvcc splits these at blanks, and keeps their quotation marks.
  const auto ambient_words = words(ambient);
  build.ambient_flags =
      with_options_files_read({ambient_words.begin(), ambient_words.end()}, build.directory, files_left);
  return build;
}

}  // namespace

bool is_cuda_source(const std::string& path, const SourceOptions& options) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return false;
  if (!is_cpp_file(path)) return lower(path).ends_with(".cu");
  Databases databases(options);
  const CompileCommand* command = databases.command_for(path);
  return compiles_cuda(command != nullptr ? *command : CompileCommand{.arguments = options.flags});
}

SourceBuild source_build(const std::string& path, const SourceOptions& options) {
  return source_builds({path}, options).cuda.front();
}

ProjectBuilds source_builds(const std::vector<std::string>& paths, const SourceOptions& options) {
  Databases databases(options);
  ProjectBuilds builds;
  for (const std::string& path : paths)
    builds.cuda.push_back(build_for(path, databases.file_for(path), databases.command_for(path), options));
  if (options.compile_commands.empty()) return builds;
  std::set<std::string> seen;
  for (const std::string& path : paths) seen.insert(shown_path(path));
  for (const CompileCommand& command : databases.commands_in(databases.file_for(""))) {
    if (const std::string path = shown_path(command.file); seen.insert(path).second) builds.other_files.push_back(path);
  }
  return builds;
}

ProjectBuilds project_builds(const SourceOptions& options) {
  Databases databases(options);
  const std::string database = databases.file_for("");
  ProjectBuilds builds;
  // A file that several targets build alike counts once.
  std::set<std::tuple<std::string, std::vector<std::string>, std::vector<std::string>>> seen;
  for (const CompileCommand& command : databases.commands_in(database)) {
    const std::string path = shown_path(command.file);
    if (compiles_cuda(command)) {
      SourceBuild build = build_for(path, database, &command, options);
      if (seen.emplace(path, build.flags, build.target_flags).second) builds.cuda.push_back(std::move(build));
    } else if (is_cpp_file(path) && seen.insert({path, {}, {}}).second) {
      builds.other_files.push_back(path);
    }
  }
  if (builds.cuda.empty()) fail("{}: names no CUDA file", database);
  return builds;
}

SourceFlags flags_used(const SourceBuild& build) {
  SourceFlags used{build.path, build.flags, build.compile_commands, build.compiler};
  used.flags.insert(used.flags.end(), build.ambient_flags.begin(), build.ambient_flags.end());
  return used;
}

}  // namespace launchcheck
