// Overlay's reading half: following a path, name by name, as the kernel would if the changes were real.

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <memory>

#include "base/format.hpp"
#include "base/text.hpp"
#include "files/overlay.hpp"

namespace launchcheck {
namespace {

constexpr int kMostLinks = 40;  // the kernel's limit

template <typename Visit>
void for_each_entry(const std::string& folder, Visit visit) {
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(folder.c_str()), closedir);
  while (const dirent* entry = stream ? readdir(stream.get()) : nullptr)
    visit(Overlay::Entry{entry->d_name, entry->d_ino, entry->d_type});
}

}  // namespace

/// One name on the way. The root has empty paths.
struct Overlay::Step {
  std::string path;
  std::string real;
  Place::Kind kind = Place::Kind::kOriginal;
  const Node* node = nullptr;
};

class Overlay::Walk {
 public:
  Walk(Overlay& overlay, std::string_view path, bool follows_last_link, pid_t thread)
      : overlay_(overlay), rest_(path), follows_last_link_(follows_last_link), thread_(thread) {
    steps_.push_back({.node = &overlay.root_});
  }

  Place run() {
    while (place_.error == 0 && take_name()) {
      if (name_ == "..") {
        if (steps_.size() > 1) steps_.pop_back();
      } else if (name_ != ".") {
        enter();
      }
    }
    const Step& last = steps_.back();
    place_.path = last.path.empty() ? "/" : last.path;
    place_.real = last.path.empty() ? "/" : last.real;
    place_.kind = last.kind;
    place_.is_touched = last.node != nullptr && last.node->is_touched;
    if (place_.error == 0 && !has_status_ && stat(place_.real.c_str(), &place_.status) != 0) place_.error = errno;
    return std::move(place_);
  }

 private:
  bool take_name() {
    const std::size_t start = rest_.find_first_not_of('/', position_);
    if (start == rest_.npos) return false;
    position_ = std::min(rest_.find('/', start), rest_.size());
    name_.assign(rest_, start, position_ - start);
    has_status_ = false;
    return true;
  }

  bool is_last() const { return rest_.find_first_not_of('/', position_) == rest_.npos; }
  bool must_be_folder() const { return position_ < rest_.size(); }

  /// Goes on along `target` in place of the name just taken.
  void follow(const std::string& target) {
    if (++links_ > kMostLinks) place_.error = ELOOP;
    steps_.resize(target.starts_with('/') ? 1 : steps_.size() - 1);
    rest_ = target + rest_.substr(position_);
    position_ = 0;
  }

  void divert(const std::string& target) {
    place_.is_diverted = true;
    follow(target);
  }

  Step next_step() const {
    const Step& parent = steps_.back();
    Step step{parent.path + '/' + name_, parent.real + '/' + name_, parent.kind};
    if (parent.kind == Place::Kind::kExempt || overlay_.rules_.is_exempt(step.path))
      return {step.path, step.path, Place::Kind::kExempt};
    if (parent.node == nullptr) return step;
    const auto found = parent.node->children.find(name_);
    if (found == parent.node->children.end()) return step;
    const Node& node = found->second;
    if (node.state == Node::State::kInherited) return {step.path, step.real, step.kind, &node};
    if (node.state == Node::State::kRenamed) return {step.path, node.original, Place::Kind::kOriginal, &node};
    return {step.path, overlay_.own_path(step.path), Place::Kind::kOwn, &node};
  }

  void enter() {
    const Step& step = steps_.emplace_back(next_step());
    // The program meets our folder in a script's $0 and in a socket's name.
    if (step.path == overlay_.folder_) return divert("/");
    place_.is_diverted |= step.real != step.path;
    if (step.kind != Place::Kind::kExempt) {
      if (const std::string ours = overlay_.rules_.place_for_timings(step.path); !ours.empty()) return divert(ours);
    }
    const bool is_original = step.kind == Place::Kind::kOriginal;
    if (is_original && !is_last() && overlay_.plain_folders_.contains(step.real)) return;
    if (lstat(step.real.c_str(), &place_.status) != 0) {
      place_.error = errno;
      place_.can_be_made = errno == ENOENT && is_last();
      return;
    }
    has_status_ = true;
    if (S_ISLNK(place_.status.st_mode) && (follows_last_link_ || must_be_folder())) return follow_link(step);
    if (must_be_folder() && !S_ISDIR(place_.status.st_mode)) place_.error = ENOTDIR;
    if (is_original && S_ISDIR(place_.status.st_mode)) overlay_.plain_folders_.insert(step.real);
  }

  void follow_link(const Step& link) {
    has_status_ = false;
    if (link.path == "/proc/self" || link.path == "/proc/thread-self") return follow(formatted("/proc/{}", thread_));
    std::error_code unreadable;
    const std::string target = std::filesystem::read_symlink(link.real, unreadable);
    if (unreadable) place_.error = unreadable.value();
    if (!link.path.starts_with("/proc/") || !is_digit(link.path[6])) return follow(target);
    // A link to what a process holds open. One that it can write through is exempt, as an inherited descriptor is.
    const bool is_inherited =
        contains(link.path, "/fd/") && (place_.status.st_mode & S_IWUSR) != 0 && !target.starts_with(overlay_.folder_);
    if (is_inherited || !target.starts_with('/') || target.ends_with(" (deleted)")) return;
    const std::string seen = overlay_.seen_path(target);
    seen == target ? follow(seen) : divert(seen);
  }

  Overlay& overlay_;
  std::string rest_;
  std::size_t position_ = 0;
  std::string name_;
  bool follows_last_link_;
  pid_t thread_;
  int links_ = 0;
  bool has_status_ = false;
  std::vector<Step> steps_;
  Place place_;
};

Place Overlay::resolve(std::string_view path, bool follows_last_link, pid_t thread) {
  return Walk(*this, path, follows_last_link, thread).run();
}

std::string Overlay::seen_path(const std::string& real) const {
  if (real == folder_) return "/";
  if (real.starts_with(folder_) && real[folder_.size()] == '/') return real.substr(folder_.size());
  for (std::string top = real; !renamed_.empty() && top.starts_with('/') && top != "/"; top = parent_of(top)) {
    if (const auto found = renamed_.find(top); found != renamed_.end()) return found->second + real.substr(top.size());
  }
  return real;
}

std::optional<std::vector<Overlay::Entry>> Overlay::list(const Place& folder) {
  if (folder.kind != Place::Kind::kOwn && !folder.is_touched) return std::nullopt;
  const std::string prefix = folder.path == "/" ? "/" : folder.path + '/';
  std::map<std::string, Entry> entries;
  for_each_entry(folder.real, [&](const Entry& entry) { entries[entry.name] = entry; });
  if (folder.real != folder.path) {
    for_each_entry(folder.path, [&](const Entry& entry) {
      if (rules_.is_exempt(prefix + entry.name)) entries[entry.name] = entry;
    });
  }
  for (const auto& [name, child] : node_at(folder.path).children) {
    if (child.state == Node::State::kInherited) continue;
    const std::string real = child.state == Node::State::kRenamed ? child.original : own_path(prefix + name);
    if (struct stat status{}; lstat(real.c_str(), &status) == 0) {
      entries[name] = {name, status.st_ino, static_cast<unsigned char>(IFTODT(status.st_mode))};
    } else {
      entries.erase(name);
    }
  }
  std::vector<Entry> all;
  all.reserve(entries.size());
  for (auto& [name, entry] : entries) all.push_back(std::move(entry));
  return all;
}

}  // namespace launchcheck
