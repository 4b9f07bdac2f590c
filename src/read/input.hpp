#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "model/scenario.hpp"

namespace launchcheck {

struct ParameterPlace {
  std::uint32_t offset = 0;
  std::uint32_t bytes = 0;
};

struct KernelEntry {
  std::string symbol;
  Resources resources;
  std::vector<ParameterPlace> parameters;  ///< only where they are asked for
  KernelCalls calls;
};

struct ImageContent {
  ImageInfo info;  ///< the header's facts, completed by the image itself
  std::vector<KernelEntry> kernels;
};

/// Where an image's content comes from. Safe to call from several threads; keeps nothing that it unpacks.
class ImageSource {
 public:
  virtual ~ImageSource() = default;
  /// Never throws for damage: the reason is then in `info.unreadable`. Throws Error for kernels over a limit.
  virtual ImageContent load(const ImageInfo& header) const = 0;
  /// The unpacked cubin or PTX text. Throws Error where there is none, as for a log.
  virtual std::string code() const = 0;
  /// The options that nvcc stored for the compiler of this PTX.
  virtual std::string ptxas_options() const { return {}; }
};

struct Image {
  ImageInfo info;          ///< known without unpacking
  std::uint64_t size = 0;  ///< unpacked bytes
  std::shared_ptr<const ImageSource> source;

  ImageContent load() const { return source->load(info); }
};

/// Images of the same kernels for different targets, of which the driver picks one: a fat binary container.
struct Module {
  std::string file;  ///< "libfoo.so", "libfoo.a(blur.o)", "foo.whl(foo/libfoo.so)"
  std::vector<Image> images;
  /// False where the input need not show every image: a ptxas log does not tell which PTX was embedded.
  bool lists_all_images = true;
  /// Found outside the sections that the runtime registers, so the library's own code decides when to load it.
  bool loaded_on_demand = false;
  /// Set for an entry of a Triton cache, whose code says nothing of the GPUs that Triton can compile for.
  std::optional<Launch> triton_launch;
  /// Set where that entry was also compiled for other GPUs: the capabilities that this module then answers for.
  std::optional<std::vector<Capability>> answers_for;
  /// The CUDA runtime that the file links or was built with, where it tells. May hold only the major version.
  std::optional<Version> runtime;
  bool is_program = false;   ///< its file holds host code, and so a runtime that has to start
  bool links_torch = false;  ///< its file needs PyTorch's libraries, as an extension does
  std::string host_cpu;      ///< what that host code is for; empty where there is none, so that any host will do
  std::map<std::string, SourceLocation> definitions;  ///< of a source file's kernels, by their symbols
};

/// The flags on which the numbers of a source file rest.
struct SourceFlags {
  std::string file;
  std::vector<std::string> flags;
  std::string compile_commands;  ///< empty if none names the file
  std::string compiler;          ///< the build's own nvcc; empty if another was used
};

struct Input {
  std::vector<Module> modules;
  bool is_log = false;  ///< may describe a build that failed
  /// What was passed over or is doubtful, each as "file: cause". The user is always shown these.
  std::vector<std::string> warnings;
  /// Damage or a limit hid some code or numbers, which may be those that decide. A warning says where.
  bool incomplete = false;
  std::optional<SourceFlags> compiled_with;  ///< for a .cu file

  void lose(std::string warning) {
    warnings.push_back(std::move(warning));
    incomplete = true;
  }
};

/// Which code of a program or library to read.
enum class CodeScope : char {
  kAll,
  kRegistered,  ///< only the sections that nvcc fills, with no search of other data
};

/// Recognises a file by its content; "-" is standard input. A directory or an archive gives the modules of all its
/// files, sorted by name. Unpacks no image.
/// Throws Error, naming the file and the cause, if it is missing, empty, truncated, foreign or holds no device code.
Input read_input(const std::string& path, CodeScope scope = CodeScope::kAll);
/// The same for bytes in memory.
Input read_input(const std::string& name, std::string bytes);

}  // namespace launchcheck
