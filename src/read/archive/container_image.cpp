#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/text.hpp"
#include "read/archive/unpack.hpp"
#include "read/single_file.hpp"
#include "read/text/json.hpp"

namespace launchcheck {
namespace {

struct Layer {
  std::string path;
  std::optional<std::uint64_t> size;  ///< where the manifest states it

  friend bool operator==(const Layer&, const Layer&) = default;
};

struct Manifest {
  std::vector<Layer> layers;  ///< lowest first
  std::string configuration;  ///< a path; may be empty
};

class SavedImage {
 public:
  explicit SavedImage(const Collection& saved) {
    for (const CollectedFile& file : saved) by_path_[file.path] = &file;
  }

  /// Older releases of Docker save a repeated layer as a link to its first copy.
  const Region* find(const std::string& path) const {
    auto found = by_path_.find(path);
    if (found != by_path_.end() && !found->second->link.empty()) {
      const auto target = (std::filesystem::path("/" + path).parent_path() / found->second->link).lexically_normal();
      found = by_path_.find(target.relative_path().generic_string());
    }
    return found != by_path_.end() && found->second->unpacked ? &*found->second->unpacked : nullptr;
  }

  /// One for each image or platform that was saved.
  std::vector<Manifest> manifests() const {
    std::vector<Manifest> lists;
    // Other programs have a manifest.json too.
    if (const Region* manifest = find("manifest.json");
        manifest != nullptr && contains(start_of(*manifest), "\"Layers\"")) {
      for (const Json& image : document("manifest.json")) {
        lists.push_back({.configuration = text_in(image, "Config")});
        for (const std::string& layer : texts_in(image, "Layers")) lists.back().layers.push_back({layer});
      }
    } else if (by_path_.contains("oci-layout")) {
      std::set<std::string> seen;
      add_from_index("index.json", seen, lists);
      if (lists.empty()) fail("damaged: the container image has no manifest that lists layers");
    }
    return lists;
  }

 private:
  Json document(const std::string& path) const {
    const Region* content = find(path);
    if (content == nullptr) fail("damaged: the container image lacks {}", path);
    return in_context(path, [&] {
      limit::kManifestSize.require(content->size());
      return parse_json(start_of(*content, content->size()));
    });
  }

  static std::string blob_of(const Json& descriptor) {
    std::string digest = text_in(descriptor, "digest");
    std::ranges::replace(digest, ':', '/');
    return "blobs/" + digest;
  }

  void add_from_index(const std::string& path, std::set<std::string>& seen, std::vector<Manifest>& lists) const {
    if (!seen.insert(path).second) return;
    limit::kManifests.require(seen.size());
    const Json index = document(path);
    std::vector<Layer> layers;
    for (const Json& layer : list_in(index, "layers")) {
      // An attestation has layers too.
      if (!contains(text_in(layer, "mediaType"), "tar")) continue;
      layers.push_back({blob_of(layer)});
      if (layer.contains("size") && layer["size"].is_number_unsigned())
        layers.back().size = layer["size"].get<std::uint64_t>();
    }
    if (!layers.empty()) lists.push_back({std::move(layers), index.contains("config") ? blob_of(index["config"]) : ""});
    // An index also names the platforms that were not saved.
    for (const Json& entry : list_in(index, "manifests")) {
      if (find(blob_of(entry)) != nullptr) add_from_index(blob_of(entry), seen, lists);
    }
  }

  std::map<std::string, const CollectedFile*> by_path_;
};

/// What the layers that were read so far hide of those below them.
class Cover {
 public:
  bool hides(std::string_view path) const {
    if (replaced_.contains(path) || folders_.contains(path)) return true;
    for (auto end = path.find('/'); end != path.npos; end = path.find('/', end + 1)) {
      if (replaced_.contains(path.substr(0, end)) || emptied_.contains(path.substr(0, end + 1))) return true;
    }
    return emptied_.contains("");
  }

  /// False for a whiteout, which is no file itself.
  bool add(const std::string& path) {
    constexpr std::string_view kWhiteout = ".wh.";
    const std::size_t name = path.rfind('/') + 1;
    const bool is_whiteout = std::string_view(path).substr(name).starts_with(kWhiteout);
    // A folder takes the place of a file or a link of its name.
    for (auto end = name; end > 1 && folders_.insert(path.substr(0, end - 1)).second;)
      end = path.rfind('/', end - 2) + 1;
    if (path.substr(name) == ".wh..wh..opq") {
      emptied_.insert(path.substr(0, name));
    } else {
      replaced_.insert(is_whiteout ? std::string(path).erase(name, kWhiteout.size()) : path);
    }
    return !is_whiteout;
  }

 private:
  std::set<std::string, std::less<>> replaced_;
  std::set<std::string, std::less<>> emptied_;
  std::set<std::string, std::less<>> folders_;
};

}  // namespace

bool may_belong_to_image(std::string_view path) {
  return (path.ends_with(".json") && !contains(path, "/")) || path.starts_with("blobs/") ||
         path.ends_with("/layer.tar");
}

std::optional<Collection> files_of_image(const std::string& name, const Collection& saved, Budget& budget,
                                         const Wanted& wanted) {
  const SavedImage image(saved);
  std::vector<Manifest> lists = image.manifests();
  std::erase_if(lists, [](const Manifest& each) { return each.layers.empty(); });
  if (lists.empty()) return std::nullopt;
  auto& [layers, configuration] = lists.front();
  if (std::ranges::count(lists, layers, &Manifest::layers) != std::ssize(lists))
    fail("holds {} container images or platforms; save one alone", lists.size());
  Collection files;
  Cover cover;
  // From the top, so that what is replaced is never unpacked.
  std::ranges::reverse(layers);
  for (const Layer& each : layers) {
    const std::string& path = each.path;
    const Region* layer = image.find(path);
    if (layer == nullptr) fail("damaged: the container image lacks its layer {}", path);
    budget.spend_entries(1);
    if (layer->size() != each.size.value_or(std::max<std::uint64_t>(layer->size(), 1)))
      fail("damaged: the container image's layer {} is empty or cut short", path);
    if (layer->size() == 0) continue;
    // Some tools write layers without the mark that ends a tar archive.
    Collection members = in_context(path, [&] {
      return unpack_stream(
          name, *layer, budget, [&](const auto& file) { return !cover.hides(file.path) && wanted(file); }, false);
    });
    std::erase_if(members, [&](const CollectedFile& file) { return cover.hides(file.path); });
    for (CollectedFile& file : members) {
      if (!file.inode.empty()) file.inode += path;
      if (cover.add(file.path)) files.push_back(std::move(file));
    }
  }
  if (configuration.empty()) return files;
  const Region* settings = image.find(configuration);
  if (settings == nullptr) fail("damaged: the container image lacks {}", configuration);
  files.push_back(
      {.name = name, .path = std::string(kImageConfiguration), .size = settings->size(), .unpacked = *settings});
  return files;
}

}  // namespace launchcheck
