// The steady path of a hook: whether a call needs no more preparation, and where it goes.
#pragma once

#include <atomic>
#include <cstddef>

#include "runtime/shim/gpu_runtime.h"

namespace devbin::shim {

/// A hash table from a host address and a call site to a runtime. find() takes no lock, and may run
/// beside anything; the caller serializes the other functions. To make that safe, a slot keeps its
/// key forever, and a table that was outgrown is never freed.
class CallCache {
 public:
  const GpuRuntime* find(Word address, Word caller) const {
    const Table* table = table_.load(std::memory_order_acquire);
    if (table == nullptr) return nullptr;
    for (size_t index = hash(address, caller);; ++index) {
      const Slot& slot = table->slots[index & table->mask];
      const Word slot_caller = slot.caller.load(std::memory_order_acquire);
      if (slot_caller == 0) return nullptr;
      if (slot_caller == caller && slot.address == address) {
        return slot.runtime.load(std::memory_order_acquire);
      }
    }
  }

  void insert(Word address, Word caller, const GpuRuntime* runtime);
  /// Takes constant time if nothing was inserted since the last call.
  void clear();

 private:
  struct Slot {
    std::atomic<Word> caller;  ///< 0 in a free slot. It is written last.
    Word address;
    std::atomic<const GpuRuntime*> runtime;
  };
  struct Table {
    size_t mask;
    Slot* slots;
    const Table* outgrown;  ///< Keeps it reachable, for leak checkers.
    size_t used = 0;
  };

  static size_t hash(Word address, Word caller) {
    return (address + caller * 31) * 0x9e3779b97f4a7c15 >> 32;
  }
  static void store(Table& table, Word address, Word caller, const GpuRuntime* runtime);

  std::atomic<Table*> table_ = nullptr;
  bool is_clear_ = true;
};

}  // namespace devbin::shim
