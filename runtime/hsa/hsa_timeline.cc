#include "runtime/hsa/hsa_timeline.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "support/error.h"

namespace devbin {
namespace {

constexpr int64_t kCountdownStart = int64_t{1} << 62;

/// ROCr allocates full pages, so a buffer also meets any argument's alignment.
constexpr size_t kMinimumKernargBuffer = 4096;

constexpr uint32_t kDispatchHeaderAndSetup =
    kHsaPacketDispatch | 1U << kHsaBarrierBit | kHsaScopeSystem << kHsaAcquireScopeBit |
    kHsaScopeSystem << kHsaReleaseScopeBit | kHsaGridDimensions << 16;

/// The GPU may start on a packet as soon as its header is valid, so that is written last.
void write_dispatch_packet(HsaDispatchPacket& slot, const HsaKernelCode& kernel,
                           const devbin_launch_config& config, void* arguments, HsaHandle signal) {
  for (size_t d = 0; d < kHsaGridDimensions; ++d) {
    slot.workgroup_size[d] = static_cast<uint16_t>(config.block[d]);
    slot.grid_size[d] = config.grid[d] * config.block[d];
  }
  slot.reserved0 = 0;
  slot.private_segment_size = kernel.private_bytes;
  slot.group_segment_size = kernel.static_shared_bytes + config.shared_bytes;
  slot.kernel_object = kernel.object;
  slot.kernarg_address = arguments;
  slot.reserved2 = 0;
  slot.completion_signal = signal;
  __atomic_store_n(&slot.header_and_setup, kDispatchHeaderAndSetup, __ATOMIC_RELEASE);
}

}  // namespace

HsaTimeline::HsaTimeline(const HsaApi& hsa, const HsaAgent& agent)
    : hsa_(hsa), kernarg_region_(agent.kernarg_region) {
  DEVBIN_CALL(hsa, hsa_signal_create, kCountdownStart, 0, nullptr, &countdown_);
}

void HsaTimeline::launch(HsaQueue& queue, const HsaKernelCode& kernel,
                         const devbin_launch_config& config, const void* const* args) {
  const std::lock_guard lock(launch_mutex_);
  KernargBuffer& buffer = take_buffer(kernel.arguments.size());
  kernel.arguments.write(static_cast<std::byte*>(buffer.address), args, config, queue);

  // A reserved packet that is never written blocks the queue, so all that can fail comes before.
  const uint64_t index = reserve_packet(queue);
  write_dispatch_packet(queue.base_address[index % queue.size], kernel, config, buffer.address,
                        countdown_);
  buffer.last_user = ++launched_;
  hsa_.hsa_signal_store_screlease(queue.doorbell_signal, static_cast<int64_t>(index));
}

void HsaTimeline::drain() const {
  const int64_t bound = kCountdownStart - launched_ + 1;
  // The wait may return early.
  while (hsa_.hsa_signal_wait_scacquire(countdown_, kHsaSignalLess, bound, UINT64_MAX,
                                        kHsaWaitBlocked) >= bound) {
  }
}

void HsaTimeline::stop(HsaStatus cause) {
  stop_cause_ = cause;
  hsa_.hsa_signal_store_screlease(countdown_, 0);  // Ends every wait, present and future.
}

void HsaTimeline::fail_if_stopped() const {
  if (const HsaStatus cause = stop_cause_; cause != kHsaSuccess) {
    fail(Fault::kDriver, "a kernel failed, and the GPU stopped its queue (", hsa_.explain(cause),
         "); launches after it did not run, and the queue cannot be used again");
  }
}

int64_t HsaTimeline::completed() const {
  return kCountdownStart - hsa_.hsa_signal_load_scacquire(countdown_);
}

HsaTimeline::KernargBuffer& HsaTimeline::take_buffer(size_t size) {
  if (buffers_.empty() || buffers_.front().last_user > completed()) buffers_.emplace_front();
  KernargBuffer& buffer = buffers_.front();
  if (const size_t needed = std::max(size, kMinimumKernargBuffer); buffer.capacity < needed) {
    if (buffer.address != nullptr) DEVBIN_CALL(hsa_, hsa_memory_free, buffer.address);
    buffer = {};
    DEVBIN_CALL(hsa_, hsa_memory_allocate, kernarg_region_, needed, &buffer.address);
    buffer.capacity = needed;
  }
  buffers_.splice(buffers_.end(), buffers_, buffers_.begin());
  return buffer;
}

uint64_t HsaTimeline::reserve_packet(const HsaQueue& queue) const {
  const uint64_t index = hsa_.hsa_queue_add_write_index_relaxed(&queue, 1);
  for (;;) {
    fail_if_stopped();
    if (index - hsa_.hsa_queue_load_read_index_scacquire(&queue) < queue.size) return index;
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
}

}  // namespace devbin
