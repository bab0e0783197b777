#include "runtime/backend.h"

#include <atomic>
#include <chrono>

namespace devbin {
namespace {

class BlockingMarker final : public StreamMarker {
 public:
  explicit BlockingMarker(Context& context) : context_(context) {}

  void record(void* stream) override {
    context_.wait(stream);
    time_ = std::chrono::steady_clock::now();
  }
  void wait() override {}
  void block(void* /*stream*/) override {}
  double seconds_since(const StreamMarker& start) override {
    const auto elapsed = time_.load() - static_cast<const BlockingMarker&>(start).time_.load();
    return std::chrono::duration<double>(elapsed).count();
  }

 private:
  Context& context_;
  std::atomic<std::chrono::steady_clock::time_point> time_;
};

}  // namespace

std::unique_ptr<StreamMarker> make_blocking_marker(Context& context) {
  return std::make_unique<BlockingMarker>(context);
}

void reject_attributes(const LaunchAttributes& attributes, std::string_view who) {
  const auto reject = [&](const char* what, const char* hint) {
    fail(Fault::kUnsupported, who, " does not support ", what, "; ", hint);
  };
  if (attributes.has_cluster()) reject("clusters", "they need an NVIDIA GPU from sm_90 on");
  if (attributes.cooperative) reject("cooperative launches", "use one launch for each phase");
  if (attributes.dependent) reject("dependent launches", "launch without that attribute");
}

void reject_cooperative_grid(const devbin_launch_config& config, uint64_t resident_blocks) {
  fail(Fault::kUsage, "the ", volume_of(config.grid), " blocks of a cooperative grid cannot all ",
       "be resident; at most ", resident_blocks, " fit, so use a smaller grid");
}

}  // namespace devbin
