#include "test/simulated_amd/driver/command_processor.h"

#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa_ext_amd.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <thread>

namespace simulated_amd {
namespace {

/// The vendor-specific packet with which ROCr flushes caches.
constexpr uint8_t kAmdPacketPm4 = 1;

int64_t load_signal(hsa_signal_t signal) {
  return __atomic_load_n(&reinterpret_cast<amd_signal_t*>(signal.handle)->value, __ATOMIC_ACQUIRE);
}

uint8_t type_of(const hsa_kernel_dispatch_packet_t& packet) {
  return __atomic_load_n(&packet.header, __ATOMIC_ACQUIRE) & 0xff;
}

uint8_t amd_type_of(const hsa_kernel_dispatch_packet_t& packet) { return packet.setup & 0xff; }

bool is_met(const hsa_amd_barrier_value_packet_t& barrier) {
  if (barrier.signal.handle == 0) return true;
  const int64_t value = load_signal(barrier.signal) & barrier.mask;
  switch (barrier.cond) {
    case HSA_SIGNAL_CONDITION_EQ:
      return value == barrier.value;
    case HSA_SIGNAL_CONDITION_NE:
      return value != barrier.value;
    case HSA_SIGNAL_CONDITION_LT:
      return value < barrier.value;
    default:
      return value >= barrier.value;
  }
}

bool is_ready(const hsa_kernel_dispatch_packet_t& packet) {
  switch (type_of(packet)) {
    case HSA_PACKET_TYPE_INVALID:
      return false;
    case HSA_PACKET_TYPE_BARRIER_AND:
      return std::ranges::all_of(
          reinterpret_cast<const hsa_barrier_and_packet_t&>(packet).dep_signal,
          [](hsa_signal_t signal) { return signal.handle == 0 || load_signal(signal) == 0; });
    case HSA_PACKET_TYPE_VENDOR_SPECIFIC:
      return amd_type_of(packet) != HSA_AMD_PACKET_TYPE_BARRIER_VALUE ||
             is_met(reinterpret_cast<const hsa_amd_barrier_value_packet_t&>(packet));
    default:
      return true;
  }
}

}  // namespace

CommandProcessor::CommandProcessor(int device_file, GpuMemory& memory, Events& events)
    : memory_(memory),
      events_(events),
      doorbells_(static_cast<std::byte*>(
          mmap(nullptr, kDoorbellBytes, PROT_READ | PROT_WRITE, MAP_SHARED, device_file, 0))) {
  std::thread(&CommandProcessor::run, this).detach();
}

bool CommandProcessor::create_queue(kfd_ioctl_create_queue_args& args) {
  const std::lock_guard lock(mutex_);
  uint32_t id = 0;
  while (queues_.contains(id)) ++id;
  if (args.queue_type != KFD_IOC_QUEUE_TYPE_COMPUTE_AQL || id == kDoorbellBytes / sizeof(int64_t)) {
    return false;
  }
  args.queue_id = id;
  args.doorbell_offset = id * sizeof(int64_t);
  auto* doorbell = reinterpret_cast<int64_t*>(doorbells_ + args.doorbell_offset);
  *doorbell = -1;
  queues_[id] = {
      .gpu_id = args.gpu_id,
      .ring = reinterpret_cast<hsa_kernel_dispatch_packet_t*>(args.ring_base_address),
      .slots = args.ring_size / sizeof(hsa_kernel_dispatch_packet_t),
      .state = reinterpret_cast<amd_queue_t*>(args.read_pointer_address -
                                              offsetof(amd_queue_t, read_dispatch_id)),
      .doorbell = doorbell,
  };
  return true;
}

void CommandProcessor::destroy_queue(uint32_t id) {
  const std::lock_guard lock(mutex_);
  queues_.erase(id);
}

// A doorbell is plain memory here, so it has to be polled. The longer the queues have been idle,
// the less often that happens.
void CommandProcessor::run() {
  using std::chrono::microseconds;
  constexpr microseconds kShortestSleep(100);
  constexpr microseconds kLongestSleep(5000);
  for (microseconds sleep = kShortestSleep;;) {
    bool busy = false;
    {
      const std::lock_guard lock(mutex_);
      for (auto& [id, queue] : queues_) busy = step(queue) || busy;
    }
    if (!busy) std::this_thread::sleep_for(sleep);
    sleep = busy ? kShortestSleep : std::min(sleep + sleep / 8, kLongestSleep);
  }
}

bool CommandProcessor::step(Queue& queue) {
  // Between two polls, one producer's ring may overwrite another's later one, which hardware would
  // have seen. So a ring counts for every slot that has been taken by then.
  if (__atomic_exchange_n(queue.doorbell, -1, __ATOMIC_ACQ_REL) >= 0) {
    const uint64_t taken = __atomic_load_n(&queue.state->write_dispatch_id, __ATOMIC_ACQUIRE);
    queue.last_rung = static_cast<int64_t>(taken) - 1;
  }
  const uint64_t index = queue.state->read_dispatch_id;
  hsa_kernel_dispatch_packet_t& slot = queue.ring[index % queue.slots];
  if (queue.stopped || static_cast<int64_t>(index) > queue.last_rung || !is_ready(slot)) {
    return false;
  }

  // As on hardware, the slot is free again before the kernel has read its arguments.
  const hsa_kernel_dispatch_packet_t packet = slot;
  __atomic_store_n(&slot.header, HSA_PACKET_TYPE_INVALID, __ATOMIC_RELEASE);
  __atomic_store_n(&queue.state->read_dispatch_id, index + 1, __ATOMIC_RELEASE);

  if (const QueueError error = execute(queue, packet); error != QueueError::kNone) {
    queue.stopped = true;
    add_to_signal(queue.state->queue_inactive_signal, static_cast<int64_t>(error));
  } else if (packet.completion_signal.handle != 0) {
    add_to_signal(packet.completion_signal, -1);
  }
  return true;
}

QueueError CommandProcessor::execute(const Queue& queue,
                                     const hsa_kernel_dispatch_packet_t& packet) {
  switch (type_of(packet)) {
    case HSA_PACKET_TYPE_KERNEL_DISPATCH:
      return run_dispatch(memory_, queue.gpu_id, *queue.state, packet);
    case HSA_PACKET_TYPE_BARRIER_AND:
      return QueueError::kNone;
    case HSA_PACKET_TYPE_VENDOR_SPECIFIC:
      return amd_type_of(packet) == kAmdPacketPm4 ||
                     amd_type_of(packet) == HSA_AMD_PACKET_TYPE_BARRIER_VALUE
                 ? QueueError::kNone
                 : QueueError::kBadPacket;
    default:
      return QueueError::kBadPacket;
  }
}

void CommandProcessor::add_to_signal(hsa_signal_t signal, int64_t amount) {
  auto& state = *reinterpret_cast<amd_signal_t*>(signal.handle);
  // Its owner may destroy the signal as soon as the value changes.
  const bool interrupts = state.event_mailbox_ptr != 0;
  const uint32_t event = state.event_id;
  __atomic_fetch_add(&state.value, amount, __ATOMIC_ACQ_REL);
  if (interrupts) events_.set(event);
}

}  // namespace simulated_amd
