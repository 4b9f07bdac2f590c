#include "read/memory_image.hpp"

#include "base/error.hpp"

namespace launchcheck {
namespace {

class ListedImage : public ImageSource {
 public:
  ListedImage(std::string file, std::vector<KernelEntry> kernels)
      : file_(std::move(file)), kernels_(std::move(kernels)) {}

  ImageContent load(const ImageInfo& header) const override { return {header, kernels_}; }
  std::string code() const override {
    fail("{}: a log or baseline holds no code; give the binary, the PTX or the source file", file_);
  }

 private:
  std::string file_;
  std::vector<KernelEntry> kernels_;
};

}  // namespace

Image image_in_memory(const std::string& file, ImageContent content) {
  return {std::move(content.info), 0, std::make_shared<ListedImage>(file, std::move(content.kernels))};
}

}  // namespace launchcheck
