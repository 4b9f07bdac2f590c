#include "packages/file_tree.hpp"

#include <cerrno>
#include <filesystem>

#include "base/limits.hpp"
#include "base/platform.hpp"
#include "base/text.hpp"
#include "read/binary/file.hpp"
#include "read/directory.hpp"
#include "read/single_file.hpp"
#include "read/text/decode.hpp"
#include "toolkit/locate.hpp"

namespace launchcheck {
namespace {

namespace fs = std::filesystem;

/// Only a package's own folder may be a link, so that no loop is entered.
void add_files_on_disk(const std::string& folder, bool follows_links, std::vector<std::string>& files, Input& trouble) {
  using enum platform::FileStatus::Kind;
  const auto entries = platform::entries_in(folder);
  if (!entries)
    return trouble.lose(formatted("{}: cannot open: {}", folder, lower(std::generic_category().message(errno))));
  for (const auto& [name, kind] : *entries) {
    std::string path = formatted("{}/{}", folder, name);
    if (kind != kFolder && !(kind == kLink && follows_links && is_directory(path))) {
      files.push_back(std::move(path));
    } else if (name != "__pycache__") {
      add_files_on_disk(path, false, files, trouble);
    }
  }
}

}  // namespace

void FileTree::mount(const std::string& folder, Collection files) {
  is_packed_ = true;
  for (CollectedFile& file : files) {
    const std::string path = folder + "/" + file.path;
    if (!path.ends_with('/')) packed_.insert_or_assign(path, std::move(file));
  }
}

std::vector<std::string> FileTree::names_in(const std::string& folder) const {
  std::vector<std::string> names;
  if (!is_packed_) {
    for (const std::string& path : entries_of(folder.empty() ? "/" : folder)) names.push_back(name_in(path));
    return names;
  }
  const std::string start = (folder.empty() ? "" : resolved(folder)) + "/";
  if (start == "/" && !folder.empty()) return names;
  for (auto entry = packed_.lower_bound(start); entry != packed_.end() && entry->first.starts_with(start);) {
    const auto end = entry->first.find('/', start.size());
    names.push_back(entry->first.substr(start.size(), end - start.size()));
    // All of a folder's paths sort before its name with the character after the slash.
    entry = end == std::string::npos ? std::next(entry) : packed_.lower_bound(start + names.back() + '0');
  }
  return names;
}

std::vector<std::string> FileTree::files_below(const std::string& folder, Input& trouble) const {
  std::vector<std::string> files;
  if (!is_packed_) add_files_on_disk(folder, true, files, trouble);
  const std::string start = folder + "/";
  for (auto entry = packed_.lower_bound(start); entry != packed_.end() && entry->first.starts_with(start); ++entry)
    files.push_back(entry->first);
  return files;
}

std::string FileTree::resolved(const std::string& path) const {
  std::error_code nowhere;
  if (!is_packed_) return fs::canonical(path, nowhere).generic_string();
  constexpr int kMostLinks = 40;
  std::string done;
  std::string rest = path;
  for (int links = 0; !rest.empty();) {
    const std::string part = rest.substr(0, rest.find('/'));
    rest.erase(0, part.size() + 1);
    if (part == "..") done = parent_of(done);
    if (part.empty() || part == "." || part == "..") continue;
    const auto entry = packed_.find(formatted("{}/{}", done, part));
    if (entry == packed_.end() || entry->second.link.empty()) {
      done += "/" + part;
    } else {
      if (++links > kMostLinks) return {};
      if (entry->second.link.starts_with('/')) done.clear();
      rest.insert(0, entry->second.link + "/");
    }
  }
  const auto below = packed_.lower_bound(done + "/");
  return packed_.contains(done) || (below != packed_.end() && below->first.starts_with(done + "/")) ? done : "";
}

bool FileTree::lists(const std::string& path) const {
  if (!is_packed_) return platform::status_of(path, false).has_value();
  return packed_.contains(resolved(parent_of(path)) + "/" + name_in(path));
}

bool FileTree::is_folder(const std::string& path) const {
  if (!is_packed_) return is_directory(path);
  const std::string target = resolved(path);
  return !target.empty() && !packed_.contains(target);
}

std::uint64_t FileTree::size(const std::string& path) const {
  if (is_packed_) {
    const auto entry = packed_.find(resolved(path));
    return entry != packed_.end() ? entry->second.size : 0;
  }
  std::error_code missing;
  const auto bytes = fs::file_size(path, missing);
  return missing ? 0 : bytes;
}

std::optional<Region> FileTree::open(const std::string& path) const {
  if (is_packed_) {
    const auto entry = packed_.find(resolved(path));
    if (entry == packed_.end()) return std::nullopt;
    const CollectedFile& file = entry->second;
    if (file.found.incomplete) fail("{}", file.found.warnings.front().substr(file.name.size() + 2));
    if (!file.unpacked && file.kind == FileKind::kCode) fail("is a link to {}, which was not unpacked", file.path);
    return file.unpacked;
  }
  // A pipe or device could be read without end.
  return size(path) == 0 ? std::nullopt : std::optional(open_region(path));
}

std::string FileTree::text(const std::string& path) const {
  return in_context(shown(path), [&] {
    const auto content = open(path);
    if (!content) return std::string();
    limit::kManifestSize.require(content->size());
    return decode_text(start_of(*content, content->size())).value_or("");
  });
}

std::string FileTree::shown(const std::string& path) const {
  const auto entry = packed_.find(path);
  return entry != packed_.end() ? entry->second.name : path;
}

}  // namespace launchcheck
