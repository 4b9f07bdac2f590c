#include "base/version.hpp"

#include "base/format.hpp"
#include "base/text.hpp"

namespace launchcheck {

std::optional<Version> Version::parse(std::string_view text) {
  Version version;
  for (const auto piece : split(trim(text), '.')) {
    const auto number = to_count(piece);
    if (!number || piece.size() > 6 || version.given_ == version.parts_.size()) return std::nullopt;
    version.digits_[version.given_] = static_cast<unsigned char>(piece.size());
    version.parts_[version.given_++] = static_cast<int>(*number);
  }
  return version;
}

bool Version::certainly_before(const Version& other) const {
  for (std::size_t i = 0; i < given_; ++i) {
    if (parts_[i] != other.parts_[i]) return parts_[i] < other.parts_[i];
  }
  return false;
}

std::string Version::text() const {
  std::string result;
  for (std::size_t i = 0; i < given_; ++i) {
    result += formatted("{}{:0{}}", i == 0 ? "" : ".", parts_[i], static_cast<int>(digits_[i]));
  }
  return result;
}

}  // namespace launchcheck
