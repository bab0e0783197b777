#include "build_tools/compile/compiler.h"

#include <map>

namespace devbin {

const Compiler& compiler_for(const ImageJob& job) {
  static const std::map<std::string, const Compiler*> kByVendor = {
      {"amdgpu", &amdgpu_compiler()}, {"nvidia", &nvidia_compiler()}, {"host", &host_compiler()}};
  const auto own = kByVendor.find(job.target.vendor);
  const bool is_produced = own == kByVendor.end() || !job.settings.producer.empty();
  return is_produced ? producer_compiler() : *own->second;
}

void check_with_vendor_tools(ImageBuild& build, const std::string& image) {
  compiler_for({.target = build.job().target}).check_image(build, image);
}

}  // namespace devbin
