#include "runtime/last_launch.h"

#include "runtime/process_state.h"

namespace devbin {

LastLaunch::Entry::~Entry() {
  LastLaunch* owner = owner_;
  if (owner == nullptr) return;
  const ForkSafeLock lock(owner->mutex_);
  const Entry* expected = this;
  owner->last_.compare_exchange_strong(expected, nullptr);
}

std::string LastLaunch::name() {
  const ForkSafeLock lock(mutex_);
  const Entry* entry = last_;
  return entry != nullptr ? *entry->name_ : "";
}

}  // namespace devbin
