#include "source/compile.hpp"

#include <algorithm>
#include <filesystem>
#include <mutex>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/platform.hpp"
#include "base/text.hpp"
#include "source/probe.hpp"
#include "toolkit/cache.hpp"
#include "toolkit/locate.hpp"

namespace launchcheck {
namespace {

constexpr std::array kCachedParts{&CompiledSource::fat_binary, &CompiledSource::log, &CompiledSource::host_code,
                                  &CompiledSource::marks};

/// The launches inside CUB and Thrust choose their sizes for each GPU, and those of installed packages are not the
/// user's to change.
bool is_project_file(const std::string& file, const std::string& source) {
  if (file == source) return true;
  for (const std::string_view folder : {"/usr/include/", "/include/c++/", "/lib/gcc/", "/lib/clang/", "/cub/",
                                        "/thrust/", "/site-packages/", "/dist-packages/"}) {
    if (contains(file, folder) && !contains(source, folder)) return false;
  }
  return !file.starts_with('<') && !is_toolkit_header(file);
}

/// Empty if it cannot be read. The files of a project share most of their headers, so each is read once.
std::string content_hash(const std::string& file) {
  static std::mutex lock;
  static std::map<std::string, std::string> hashes;
  const std::lock_guard held(lock);
  const auto [entry, is_new] = hashes.try_emplace(file);
  if (std::error_code ignored; is_new && std::filesystem::is_regular_file(file, ignored))
    entry->second = std::to_string(std::hash<std::string>()(read_file(file)));
  return entry->second;
}

/// A line for each file that went into the preprocessed ones in `folder`: its hash, and its path. Empty if one of them
/// has changed since `start`, as what was compiled is then not known.
std::string list_of_inputs(const TemporaryFolder& folder, const SourceBuild& build, const std::string& source,
                           std::filesystem::file_time_type start) {
  std::set<std::string> files{source};
  const auto base = std::filesystem::absolute(build.directory.empty() ? "." : build.directory);
  for (const std::string& kept : entries_of(folder.path())) {
    const std::string text = kept.ends_with(".cpp1.ii") || kept.ends_with(".cpp4.ii") ? read_file(kept) : "";
    for (std::string_view rest = text; !rest.empty();) {
      const auto marker = line_marker_in(take_piece(rest, '\n'));
      if (marker && marker->enters && !marker->quoted_file.starts_with('<'))
        files.insert((base / marker->file()).generic_string());
    }
  }
  std::string list;
  for (const std::string& file : files) {
    list += formatted("{} {}\n", content_hash(file), file);
    if (std::error_code ignored; std::filesystem::last_write_time(file, ignored) > start) return {};
  }
  return list;
}

std::optional<CompiledSource> from_cache(const std::string& key) {
  const std::string entry = cached(key, CacheKind::kSources).value_or("");
  if (entry.empty()) return std::nullopt;
  std::string_view rest = entry;
  const auto take_part = [&rest] {
    const auto size = static_cast<std::size_t>(to_count(take_piece(rest, '\n')).value_or(0));
    const std::string_view part = rest.substr(0, size);
    rest.remove_prefix(part.size());
    return part;
  };
  for (std::string_view line : words(take_part(), "\n")) {
    const std::string_view hash = take_piece(line, ' ');
    if (hash.empty() || content_hash(std::string(line)) != hash) return std::nullopt;
  }
  CompiledSource compiled;
  for (const auto part : kCachedParts) compiled.*part = take_part();
  return compiled;
}

/// Jump threading would copy a launch into paths that no input takes, with constants such as an empty grid. The other
/// options keep each kernel under its own name, and each mark right after its call.
std::string host_options(bool for_clang) {
  return formatted(
      "-Xcompiler=-x,c++-cpp-output,-S,-O2,-g0,-w,-finline,-fno-pic,-fno-pie,-fno-lto,-fno-sanitize=all,{}",
      for_clang ? "-fno-integrated-as,-fno-vectorize,-fno-slp-vectorize,-mllvm,-jump-threading-threshold=0,"
                  "-mllvm,-enable-tail-merge=false"
                : "-fno-thread-jumps,-fno-tree-vectorize,-fno-ipa-icf,-fno-crossjumping,"
                  "-fno-tree-tail-merge,-fno-schedule-insns2");
}

std::string marks_of_host(const HostCode& host, SourceBuild build, const std::string& compiler,
                          const TemporaryFolder& folder, Probing probing) {
  std::erase_if(build.flags, [previous = std::string()](const std::string& flag) mutable {
    const bool is_passed_on = std::exchange(previous, flag).starts_with("-X");
    return !is_passed_on && (flag == "-g" || flag == "-G" || (flag.size() == 3 && flag.starts_with("-O")));
  });
  write_file(folder.path("marked.ii"), host.with_marks(probing));
  run_nvcc(compiler, build, {"-c", folder.path("marked.ii"), "-o", folder.path("marked.s")},
           {host_options(host.is_for_clang())});
  return std::string(probing == Probing::kChevronsOnly ? kPlainMarks : "") +
         host.marks_in(read_file(folder.path("marked.s")));
}

void read_launches(const SourceBuild& build, const std::string& compiler, const std::string& source,
                   const TemporaryFolder& folder, CompiledSource& compiled) {
  if (platform::kHere.is_windows) fail("that needs g++ or Clang as the host compiler");
  const std::string text = read_file(folder.path("product"));
  const HostCode host(text, [&](const std::string& file) { return is_project_file(file, source); });
  compiled.host_code = host.code().wanted_text();
  if (cuda_calls_in(host.code()).empty()) return;
  for (const Probing probing : {Probing::kThroughHelpers, Probing::kAllCalls, Probing::kChevronsOnly}) {
    try {
      compiled.marks += marks_of_host(host, build, compiler, folder, probing);
      return;
    } catch (const Error&) {
      if (probing == Probing::kChevronsOnly) throw;
    }
  }
}

/// All that decides the result, beside the content of the files. Of PATH only the compilers on it matter, so that an
/// editor, a shell and CTest share their results.
std::string cache_key(const SourceBuild& build, const std::string& compiler, const std::string& source) {
  std::string key = formatted("{}\n{}\n{}\n", LAUNCHCHECK_VERSION, source,
                              std::filesystem::absolute(build.directory.empty() ? "." : build.directory).string());
  static const std::array hosts{find_on_path("gcc"), find_on_path("g++"), find_on_path("clang++")};
  for (const std::string& program : {compiler, hosts[0], hosts[1], hosts[2]}) {
    const auto status = platform::status_of(program).value_or(platform::FileStatus{});
    key += formatted("{} {} {}\n", program, status.size, status.modified);
  }
  for (const char* name : {"NVCC_CCBIN", "CPATH", "CPLUS_INCLUDE_PATH"}) key += environment(name) + "\n";
  return key + join(build.flags, "\n") + "\n\n" + join(build.ambient_flags, "\n");
}

}  // namespace

CompiledSource compile_with_marks(const SourceBuild& build, const std::string& compiler,
                                  const std::vector<std::string>& target_flags, bool reads_launches) {
  const std::string source = std::filesystem::absolute(build.path).lexically_normal().generic_string();
  require_inert_path(source, "rename the file or its folder");
  const std::string key =
      formatted("{} {}\n{}", reads_launches, join(target_flags, " "), cache_key(build, compiler, source));
  if (auto compiled = from_cache(key)) return std::move(*compiled);

  const auto start = std::filesystem::file_time_type::clock::now();
  const TemporaryFolder folder;
  require_inert_path(folder.path(), "set TMPDIR to another folder");
  std::vector<std::string> arguments{reads_launches ? "--cuda" : "-fatbin",
                                     "-Xptxas=-v",
                                     "--keep",
                                     "--keep-dir",
                                     folder.path(),
                                     "-o",
                                     folder.path("product"),
                                     "-x",
                                     "cu",
                                     source};
  if (std::ranges::count(build.flags, "-G") == 0) arguments.emplace_back("-lineinfo");
  CompiledSource compiled{.log = run_nvcc(compiler, build, arguments, target_flags)};
  if (!reads_launches) compiled.fat_binary = read_file(folder.path("product"));
  for (const std::string& kept : entries_of(folder.path())) {
    if (kept.ends_with(".fatbin") && reads_launches) compiled.fat_binary = read_file(kept);
    if (kept.ends_with(".ptx")) compiled.marks += marks_in_ptx(read_file(kept));
  }
  try {
    if (reads_launches) read_launches(build, compiler, source, folder, compiled);
  } catch (const Error& error) {
    compiled.failure = error.what();
    return compiled;
  }
  const std::string inputs = list_of_inputs(folder, build, source, start);
  std::string entry = formatted("{}\n{}", inputs.size(), inputs);
  for (const auto part : kCachedParts) entry += formatted("{}\n{}", (compiled.*part).size(), compiled.*part);
  if (!inputs.empty()) store_in_cache(key, entry, CacheKind::kSources);
  return compiled;
}

}  // namespace launchcheck
