#include "read/triton_cache.hpp"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "read/binary/file.hpp"
#include "read/single_file.hpp"
#include "read/text/decode.hpp"

namespace launchcheck {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kGroupPrefix = "__grp__";
constexpr std::uint64_t kLargestMetadata = 1 << 20;
constexpr std::int64_t kThreadsPerWarp = 32;
/// Above this, Triton's loader opts the kernel in to all that the GPU allows.
constexpr std::int64_t kSharedWithoutOptIn = 49152;
/// The one size for which Triton's launcher allows a non-portable cluster.
constexpr std::int64_t kNonPortableCluster = 16;

/// "dir/NAME" for each of an entry's files that we know.
std::optional<std::string> entry_stem(std::string path) {
  const auto name = path.rfind('/') + 1;
  if (path.ends_with(".json") && std::string_view(path).substr(name).starts_with(kGroupPrefix))
    path.erase(name, kGroupPrefix.size());
  for (const std::string_view extension : {".cubin", ".ptx", ".json"}) {
    if (path.ends_with(extension)) return path.substr(0, path.size() - extension.size());
  }
  return std::nullopt;
}

/// Python writes Infinity and NaN, which JSON lacks, among the constants of Triton 2. No value that we use is one.
std::string with_finite_numbers(std::string text) {
  for (const std::string_view word : {"Infinity", "NaN"}) {
    for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at))
      text.replace(at, word.size(), word.size(), '1');
  }
  return text;
}

std::int64_t count_in(const Json& value, std::string_view key, std::int64_t least, std::int64_t most) {
  if (!value.is_number_integer() || value.get<std::int64_t>() < least || value.get<std::int64_t>() > most)
    fail("`{}` is not a whole number from {} to {}", key, least, most);
  return value.get<std::int64_t>();
}

/// Triton 2 has `clusterDims` and early Triton 3 `cluster_dims`; with neither, the cluster lies along x.
std::optional<Dim3> cluster_in(const Json& metadata) {
  if (!metadata.contains("num_ctas")) return std::nullopt;
  const auto blocks = count_in(metadata["num_ctas"], "num_ctas", 1, INT16_MAX);
  if (blocks == 1) return std::nullopt;
  for (const char* key : {"cluster_dims", "clusterDims"}) {
    const auto dims = metadata.find(key);
    if (dims == metadata.end() || dims->is_null()) continue;
    if (!dims->is_array() || dims->size() != 3) fail("`{}` is not a list of three numbers", key);
    const auto axis = [&](std::size_t index) { return count_in((*dims)[index], key, 1, INT16_MAX); };
    return Dim3{axis(0), axis(1), axis(2)};
  }
  return Dim3{blocks};
}

Launch launch_in(const Json& metadata) {
  Launch launch;
  // With warp specialisation, Triton has already replaced `num_warps` by the total.
  launch.block = Dim3{kThreadsPerWarp * count_in(metadata["num_warps"], "num_warps", 1, INT16_MAX)};
  launch.dynamic_smem = count_in(metadata["shared"], "shared", 0, UINT32_MAX);
  if (launch.dynamic_smem > kSharedWithoutOptIn) launch.opt_in = kOptInMax;
  launch.cluster = cluster_in(metadata);
  launch.non_portable_cluster = launch.cluster && launch.cluster->volume() == kNonPortableCluster;
  const auto cooperative = metadata.find("launch_cooperative_grid");
  launch.cooperative = cooperative != metadata.end() && *cooperative == true;
  if (const auto columns = metadata.find("tmem_size");
      columns != metadata.end() && !columns->is_null() && *columns != 0)
    launch.tmem_columns = count_in(*columns, "tmem_size", 1, INT32_MAX);
  return launch;
}

/// Other tools keep JSON beside a cubin too. What is no JSON at all may have been Triton's, and so is refused.
std::optional<Launch> parse_metadata(std::string_view bytes) {
  const std::string text = decode_text(bytes).value_or("");
  require_shallow_json(text);
  const Json metadata = Json::parse(with_finite_numbers(text), nullptr, false, /*ignore_comments=*/true);
  if (metadata.is_discarded()) fail("is cut short or is not valid JSON");
  if (metadata.contains("num_warps") && metadata.contains("shared")) return launch_in(metadata);
  const bool is_tritons = metadata.contains("hash") && metadata.contains("num_stages");
  if (is_tritons) fail("lacks `num_warps` or `shared`");
  return std::nullopt;
}

std::optional<Launch> launch_of(const std::optional<std::string>& stem, const StartOfFile& start_of_file) {
  if (!stem) return std::nullopt;
  const std::size_t name = stem->rfind('/') + 1;
  return in_context(formatted("Triton's metadata {}.json", stem->substr(name)), [&] {
    const auto bytes = start_of_file(*stem + ".json", kLargestMetadata);
    if (!bytes && start_of_file(std::string(*stem).insert(name, kGroupPrefix) + ".json", 0)) fail("is missing");
    if (bytes && bytes->size() < kLargestMetadata) return parse_metadata(*bytes);
    if (bytes && contains(*bytes, "\"num_warps\"")) fail("is over 1 MiB");
    return std::optional<Launch>();
  });
}

Input with_launch(Input input, const Launch& launch) {
  for (Module& module : input.modules) module.triton_launch = launch;
  return input;
}

}  // namespace

std::optional<std::string> start_of_file_on_disk(const std::string& path, std::uint64_t most) {
  std::error_code missing;
  const auto size = std::filesystem::file_size(path, missing);
  if (missing) return std::nullopt;
  return size == 0 || most == 0 ? "" : start_of(open_region(path), most);
}

Input read_with_triton_launch(const std::string& path, const StartOfFile& start_of_file,
                              const std::function<Input()>& read_code) {
  const auto stem = entry_stem(path);
  const auto launch = launch_of(stem, start_of_file);
  if (!stem || !launch) return read_code();
  if (path.ends_with(".ptx") && start_of_file(*stem + ".cubin", 0)) return {};
  return with_launch(read_code(), *launch);
}

std::optional<Input> read_triton_entry(const std::string& path) {
  if (!start_of_file_on_disk(path, 0)) return std::nullopt;
  const auto stem = entry_stem(path);
  const auto exists = [](const std::string& file) { return start_of_file_on_disk(file, 0).has_value(); };
  // A baseline is JSON too, and has a reader of its own.
  const bool is_alone = stem && !exists(*stem + ".cubin") && !exists(*stem + ".ptx");
  if (is_alone && !contains(start_of_file_on_disk(*stem + ".json", kTellingBytes).value_or(""), "\"num_warps\""))
    return std::nullopt;
  const auto launch = in_context(path, [&] { return launch_of(stem, start_of_file_on_disk); });
  if (!stem || !launch) return std::nullopt;
  for (const std::string& code : {*stem + ".cubin", *stem + ".ptx"}) {
    if (!exists(code)) continue;
    const Region region = in_context(code, [&] { return open_region(code); });
    return with_launch(read_named_file(code, region, {CodeScope::kAll, code, region.size()}), *launch);
  }
  fail("{}: is Triton's metadata, but no .cubin or .ptx of the same name is beside it", path);
}

}  // namespace launchcheck
