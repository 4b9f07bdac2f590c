#include "packages/distributions.hpp"

#include <algorithm>
#include <set>

#include "base/glob.hpp"
#include "base/text.hpp"
#include "read/text/json.hpp"

namespace launchcheck {
namespace {

/// Only what a name or version may hold is kept, as these go into commands.
std::string plain_word(std::string_view text) {
  std::string word;
  for (const char c : lower(text)) {
    if (is_letter(c) || is_digit(c) || (!word.empty() && contains("._-+!", {&c, 1}))) word += c;
  }
  return shortened(word, 100);
}

std::string normal_name(std::string_view name) {
  std::string word = plain_word(name);
  std::ranges::replace_if(
      word, [](char c) { return c == '_' || c == '.'; }, '-');
  return word;
}

std::string_view header_in(std::string_view metadata, std::string_view key) {
  for (std::string_view line; !(line = take_piece(metadata, '\n')).empty();) {
    if (take_piece(line, ':') == key) return trim(line);
  }
  return {};
}

class Census {
 public:
  explicit Census(Environment& environment) : environment_(environment), tree_(*environment.tree) {}

  std::vector<Distribution> take() && {
    const std::string meta = environment_.prefix + "/conda-meta";
    const bool has_prefix = !environment_.prefix.empty() || environment_.kind == Environment::Kind::kImage;
    for (const std::string& name : has_prefix ? tree_.names_in(meta) : std::vector<std::string>()) {
      if (name.ends_with(".json"))
        attempt([&] { add_conda(formatted("{}/{}", meta, name), environment_.prefix, false); });
    }
    for (const std::string& root : environment_.unpacked_conda)
      attempt([&] { add_conda(root + "/info/index.json", root, true); });
    for (const std::string& site : environment_.sites) add_site(site);
    for (const auto& [path, owner] : owners_) {
      if (!shadowed_.contains(owner)) found_[owner].files.push_back(path);
    }
    std::vector<Distribution> visible;
    for (std::size_t i = 0; i < found_.size(); ++i) {
      if (!shadowed_.contains(i)) visible.push_back(std::move(found_[i]));
    }
    return visible;
  }

 private:
  template <typename Work>
  void attempt(const Work& work) {
    try {
      work();
    } catch (const Error& error) {
      environment_.trouble.lose(error.what());
    }
  }

  void add_conda(const std::string& record_path, const std::string& root, bool is_unpacked) {
    const std::string text = tree_.text(record_path);
    const Json record = in_context(tree_.shown(record_path), [&] { return parse_json(text); });
    Distribution& added = found_.emplace_back(
        Distribution{normal_name(text_in(record, "name")), plain_word(text_in(record, "version")), Installer::kConda});
    added.sites = environment_.sites;
    std::vector<std::string> files =
        is_unpacked ? tree_.files_below(root, environment_.trouble) : texts_in(record, "files");
    const std::string start = is_unpacked ? "" : (root.empty() ? root : tree_.resolved(root)) + "/";
    for (const std::string& file : files) {
      const std::string path = start + file;
      if (path.ends_with("-info/METADATA") || path.ends_with("-info/PKG-INFO")) of_conda_.insert(parent_of(path));
      if (may_be_binary(path) && tree_.has(path)) owners_[path] = found_.size() - 1;
      constexpr std::string_view kSite = "/site-packages";
      if (is_unpacked && added.sites.empty() && contains(path, kSite))
        added.sites = {path.substr(0, path.find(kSite) + kSite.size())};
    }
  }

  void add_record(const std::string& site, const std::string& folder, const std::set<std::string>& binaries) {
    const std::string metadata = tree_.text(folder + (folder.ends_with(".dist-info") ? "/METADATA" : "/PKG-INFO"));
    if (header_in(metadata, "Name").empty()) return;
    const bool by_uv = tree_.text(folder + "/INSTALLER").starts_with("uv");
    Distribution added{normal_name(header_in(metadata, "Name")), plain_word(header_in(metadata, "Version")),
                       by_uv ? Installer::kUv : Installer::kPip};
    added.is_editable = contains(tree_.text(folder + "/direct_url.json"), "\"editable\": true") ||
                        contains(tree_.text(folder + "/direct_url.json"), "\"editable\":true");
    added.sites = {site};
    // Python takes the first site that has it.
    if (const auto [first, is_new] = first_site_.try_emplace(added.name, site); first->second != site)
      shadowed_.insert(found_.size());
    const std::string record = tree_.text(folder + "/RECORD");
    for (const std::string_view line : words(record, "\n")) {
      const std::string path = formatted("{}/{}", site, line.substr(0, line.find(',')));
      if (!binaries.contains(path)) continue;
      // cuDNN for CUDA 12 and for 13 overwrite each other, and the size tells which came last.
      const auto size = to_count(line.substr(line.rfind(',') + 1));
      if (!owners_.contains(path) || size == static_cast<std::int64_t>(tree_.size(path))) owners_[path] = found_.size();
    }
    found_.push_back(std::move(added));
  }

  void add_site(const std::string& site) {
    std::set<std::string> binaries;
    for (std::string& path : tree_.files_below(site, environment_.trouble)) {
      if (may_be_binary(path)) binaries.insert(std::move(path));
    }
    for (const std::string& name : tree_.names_in(site)) {
      const std::string folder = formatted("{}/{}", site, name);
      if (any_glob_matches("*.dist-info|*.egg-info", name) && !of_conda_.contains(folder))
        attempt([&] { add_record(site, folder, binaries); });
    }
    for (const std::string& path : binaries) {
      if (owners_.contains(path)) continue;
      // "ops-1.0-py3.12.egg/", "ops.libs/" and "ops.cpython-312.so" are all of ops.
      const std::string name = normal_name(words(path.substr(site.size()), "/.-").front());
      const auto owner = std::ranges::find(found_, name, &Distribution::name);
      owners_[path] = static_cast<std::size_t>(owner - found_.begin());
      if (owner == found_.end()) found_.push_back({.name = name, .sites = {site}});
    }
  }

  Environment& environment_;
  const FileTree& tree_;
  std::vector<Distribution> found_;
  std::map<std::string, std::size_t> owners_;  ///< by path
  std::set<std::string> of_conda_;             ///< the folders of metadata that conda installed
  std::map<std::string, std::string> first_site_;
  std::set<std::size_t> shadowed_;
};

}  // namespace

std::vector<Distribution> distributions_in(Environment& environment) { return Census(environment).take(); }

}  // namespace launchcheck
