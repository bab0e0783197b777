// How one vendor's images are built. Shared code calls this, and never tests a vendor's name.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "build_tools/compile/image_build.h"
#include "support/error.h"

namespace devbin {

/// Why one target cannot be built, where others of its vendor may be.
struct Unsupported {
  std::string reason;  ///< It goes into manifests, and so holds no path.
  Fault fault = Fault::kNoToolchain;
  std::optional<Target> other_name;  ///< The toolchain's own name for the same chip.
};

struct ContainerStep {
  std::string extension;
  CommandLine command;
};

class Compiler {
 public:
  virtual ~Compiler() = default;

  /// Clears the settings that are other vendors', sets aside those that this job has no step for,
  /// and throws kUsage for what it cannot take. Needs no toolchain.
  virtual void settle(const TargetMap& map, ImageJob& job) const = 0;

  /// Throws kNoToolchain where a compiler is missing altogether.
  virtual std::optional<Unsupported> find_unsupported(Toolchains& toolchains,
                                                      const ImageJob& job) const = 0;

  /// Runs the steps, and returns the image, or the text that `build.emit()` asks for.
  virtual std::string build(ImageBuild& build) const = 0;

  /// Throws kFailed if the vendor's tools reject a finished image, whoever compiled it.
  virtual void check_image(ImageBuild& /*build*/, const std::string& /*image*/) const {}

  /// Of what `--emit isa` writes; empty where it has no such form, nor one in LLVM IR.
  virtual std::string isa_extension() const { return ""; }

  /// The command that writes the images into the vendor's container, if it has one.
  virtual std::optional<ContainerStep> container(Toolchains& /*toolchains*/,
                                                 std::span<const ImageJob> /*jobs*/,
                                                 const fs::path& /*directory*/,
                                                 const fs::path& /*output*/) const {
    return std::nullopt;
  }
};

const Compiler& compiler_for(const ImageJob& job);

/// Calls check_image() on the compiler of the target's vendor, even if a producer made the image.
void check_with_vendor_tools(ImageBuild& build, const std::string& image);

const Compiler& amdgpu_compiler();
const Compiler& nvidia_compiler();
const Compiler& host_compiler();
/// Runs the user's command, for any vendor.
const Compiler& producer_compiler();

}  // namespace devbin
