#include "runtime/shim/call_cache.h"

#include <memory>
#include <span>

namespace devbin::shim {

void CallCache::store(Table& table, Word address, Word caller, const GpuRuntime* runtime) {
  for (size_t index = hash(address, caller);; ++index) {
    Slot& slot = table.slots[index & table.mask];
    if (slot.caller == 0) {
      slot.address = address;
      slot.caller = caller;
      ++table.used;
    }
    if (slot.caller == caller && slot.address == address) {
      slot.runtime = runtime;
      return;
    }
  }
}

void CallCache::insert(Word address, Word caller, const GpuRuntime* runtime) {
  constexpr size_t kFirstSize = 64;
  const Table* old = table_;
  if (old == nullptr || old->used > old->mask / 2) {
    const size_t size = old == nullptr ? kFirstSize : (old->mask + 1) * 2;
    auto slots = std::make_unique<Slot[]>(size);
    auto* larger = new Table{size - 1, slots.release(), old};
    for (size_t index = 0; old != nullptr && index <= old->mask; ++index) {
      const Slot& slot = old->slots[index];
      if (slot.runtime != nullptr) store(*larger, slot.address, slot.caller, slot.runtime);
    }
    table_ = larger;
  }
  store(*table_, address, caller, runtime);
  is_clear_ = false;
}

void CallCache::clear() {
  if (is_clear_) return;
  const Table& table = *table_;
  for (Slot& slot : std::span(table.slots, table.mask + 1)) {
    slot.runtime.store(nullptr, std::memory_order_release);
  }
  is_clear_ = true;
}

}  // namespace devbin::shim
