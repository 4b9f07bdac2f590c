#pragma once

#include "files/kept_back.hpp"
#include "files/overlay.hpp"

namespace launchcheck {

/// Decides what becomes of each of the program's files once it has ended. A new one goes to its real place if it was
/// finished before the device was first read, or lies in a cache. All else stays in the overlay's folder.
class Settlement {
 public:
  explicit Settlement(Overlay& overlay) : overlay_(overlay) {}

  /// Gives the files that it moved, but for those in caches.
  KeptBack::Files release(bool caches_only);
  KeptBack count();
  /// A hash of all that the program sees differently, outside the caches.
  std::size_t state();
  /// Deletes the copies that nobody would look at, and empty folders. No process may use the overlay afterwards.
  void tidy();

 private:
  enum class Fate : char { kReleased, kNew, kChanged, kUseless };
  struct Item {
    std::string path;
    struct stat status {};
    bool is_in_cache = false;
    bool is_blocked = false;  ///< an original file or link has the name of a folder above it
  };

  /// Visits a folder before what it holds.
  template <typename Visit>
  void for_each_item(const Item& folder, Visit visit);
  Fate fate_of(const Item& item) const;
  void count_removed(const Overlay::Node& node, const std::string& path, KeptBack& kept) const;

  Overlay& overlay_;
};

}  // namespace launchcheck
