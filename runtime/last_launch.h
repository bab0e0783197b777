// Remembers the kernel that a device launched last. A driver reports a kernel's fault at a later
// call, and does not say which kernel it was.
#pragma once

#include <atomic>
#include <mutex>
#include <string>

namespace devbin {

class LastLaunch {
 public:
  /// Each kernel has one. Its destructor makes the device forget the kernel's name.
  class Entry {
   public:
    Entry() = default;
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

   private:
    friend class LastLaunch;
    std::atomic<LastLaunch*> owner_ = nullptr;
    std::atomic<const std::string*> name_ = nullptr;
  };

  /// `name` outlives `entry`. It allocates nothing and takes no lock.
  void record(Entry& entry, const std::string& name) {
    if (last_.load(std::memory_order_relaxed) == &entry) return;
    entry.owner_.store(this, std::memory_order_relaxed);
    entry.name_.store(&name, std::memory_order_relaxed);
    last_.store(&entry, std::memory_order_release);
  }

  /// Empty if nothing was launched, or if that kernel was unloaded.
  std::string name();

 private:
  std::mutex mutex_;  ///< Keeps the entry alive while its name is copied.
  std::atomic<const Entry*> last_ = nullptr;
};

}  // namespace devbin
