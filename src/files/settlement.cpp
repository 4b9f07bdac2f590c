#include "files/settlement.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/format.hpp"
#include "base/platform.hpp"

namespace launchcheck {

template <typename Visit>
void Settlement::for_each_item(const Item& folder, Visit visit) {
  for (const auto& entry :
       platform::entries_in(overlay_.own_path(folder.path)).value_or(std::vector<platform::FolderEntry>())) {
    Item item{folder.path + '/' + entry.name, {}, folder.is_in_cache, folder.is_blocked};
    const std::string own = overlay_.own_path(item.path);
    if (lstat(own.c_str(), &item.status) != 0) continue;
    item.is_in_cache = item.is_in_cache || overlay_.rules_.is_cache(item.path);
    visit(item);
    if (!S_ISDIR(item.status.st_mode)) continue;
    if ((item.status.st_mode & S_IRWXU) != S_IRWXU) chmod(own.c_str(), item.status.st_mode | S_IRWXU);
    if (struct stat real{}; lstat(item.path.c_str(), &real) == 0 && !S_ISDIR(real.st_mode)) item.is_blocked = true;
    for_each_item(item, visit);
  }
}

Settlement::Fate Settlement::fate_of(const Item& item) const {
  const struct stat& own = item.status;
  const bool holds_data = S_ISREG(own.st_mode) || S_ISLNK(own.st_mode);
  if (struct stat real{}; !item.is_blocked && lstat(item.path.c_str(), &real) == 0) {
    const bool is_same = real.st_size == own.st_size && real.st_mode == own.st_mode &&
                         real.st_mtim.tv_sec == own.st_mtim.tv_sec && real.st_mtim.tv_nsec == own.st_mtim.tv_nsec;
    return holds_data && !is_same && !item.is_in_cache ? Fate::kChanged : Fate::kUseless;
  }
  const bool is_early = !overlay_.early_files_ || overlay_.early_files_->contains(own.st_ino);
  const bool is_whole = !overlay_.cut_short_.contains(own.st_ino) && !S_ISSOCK(own.st_mode);
  if ((is_early || item.is_in_cache) && is_whole && !item.is_blocked) return Fate::kReleased;
  return holds_data && !item.is_in_cache ? Fate::kNew : Fate::kUseless;
}

KeptBack::Files Settlement::release(bool caches_only) {
  KeptBack::Files moved;
  for_each_item({}, [&](const Item& item) {
    if ((caches_only && !item.is_in_cache) || fate_of(item) != Fate::kReleased) return;
    std::error_code ignored;
    if (S_ISDIR(item.status.st_mode)) {
      // Ours may only hold the changes within a renamed original.
      if (overlay_.resolve(item.path, false).kind != Place::Kind::kOwn) return;
      std::filesystem::create_directories(parent_of(item.path), ignored);
      mkdir(item.path.c_str(), item.status.st_mode | S_IRWXU);
      return;
    }
    try {
      std::filesystem::create_directories(parent_of(item.path), ignored);
      move_file(overlay_.own_path(item.path), item.path, false);
      // A child that outlives the run still finds it, and it is protected like any original.
      overlay_.node_at(item.path) = {.state = Overlay::Node::State::kRenamed, .original = item.path};
      if (!item.is_in_cache) moved.add(item.path);
    } catch (const SystemError&) {
      overlay_.cut_short_.insert(item.status.st_ino);
    }
  });
  return moved;
}

void Settlement::count_removed(const Overlay::Node& node, const std::string& path, KeptBack& kept) const {
  if (overlay_.rules_.is_cache(path)) return;
  if (node.state == Overlay::Node::State::kRemoved) kept.removed.add(path);
  for (const auto& [name, child] : node.children)
    count_removed(child, std::string(path).append("/").append(name), kept);
}

KeptBack Settlement::count() {
  KeptBack kept;
  for_each_item({}, [&](const Item& item) {
    const Fate fate = fate_of(item);
    if (fate == Fate::kChanged) kept.changed.add(item.path);
    if (fate == Fate::kNew || (fate == Fate::kReleased && S_ISREG(item.status.st_mode))) kept.made.add(item.path);
  });
  count_removed(overlay_.root_, "", kept);
  return kept;
}

std::size_t Settlement::state() {
  KeptBack kept;
  count_removed(overlay_.root_, "", kept);
  auto hash = static_cast<std::size_t>(kept.removed.count);
  for_each_item({}, [&](const Item& item) {
    const bool is_folder = S_ISDIR(item.status.st_mode);
    if (item.is_in_cache || (is_folder && access(item.path.c_str(), F_OK) == 0)) return;
    const timespec time = is_folder ? timespec{} : item.status.st_ctim;
    hash += std::hash<std::string>()(formatted("{} {} {}", item.path, time.tv_sec, time.tv_nsec));
  });
  return hash;
}

void Settlement::tidy() {
  std::vector<std::string> folders{overlay_.folder_};
  for_each_item({}, [&](const Item& item) {
    if (S_ISDIR(item.status.st_mode)) {
      folders.push_back(overlay_.own_path(item.path));
    } else if (fate_of(item) == Fate::kUseless) {
      unlink(overlay_.own_path(item.path).c_str());
    }
  });
  std::for_each(folders.rbegin(), folders.rend(), [](const auto& folder) { rmdir(folder.c_str()); });
}

}  // namespace launchcheck
