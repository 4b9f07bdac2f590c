#include <uchardet/uchardet.h>

#include <memory>

#include "base/byte_scan.hpp"
#include "base/error.hpp"
#include "base/platform.hpp"
#include "read/text/decode.hpp"

namespace launchcheck {
namespace {

std::string charset_of(std::string_view bytes) {
  // uchardet is slow, and ASCII tells it nothing. Bytes beyond ASCII are negative here.
  const std::string_view sample = bytes.substr(scan_bytes(bytes, 0, [](auto c) { return c < 0; }), 4096);
  const std::unique_ptr<uchardet, decltype(&uchardet_delete)> detector(uchardet_new(), &uchardet_delete);
  // It is sure of UTF-8 only after six characters, and a table may hold just one, in a path.
  for (int pass = 0; pass < 6; ++pass) uchardet_handle_data(detector.get(), sample.data(), sample.size());
  uchardet_data_end(detector.get());
  return uchardet_get_charset(detector.get());
}

}  // namespace

std::optional<std::string> converted_to_utf8(std::string_view bytes) {
  const std::string charset = charset_of(bytes);
  if (charset.empty() || charset == "ASCII" || charset == "UTF-8") return std::nullopt;
  auto text = platform::to_utf8(bytes, charset);
  if (!text) fail("is in {}, which cannot be read here; save it as UTF-8", charset);
  return text;
}

}  // namespace launchcheck
