#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "build_tools/cli/run/devices.h"
#include "support/error.h"
#include "support/files.h"

namespace devbin {
namespace {

/// One file for each device of the machine, shared by all users and build directories.
int open_device_lock(std::string_view vendor, const std::string& device) {
  std::string name = concat("devbin-device-", vendor, "-", device, ".lock");
  std::ranges::replace(name, '/', '_');
  const fs::path path = fs::temp_directory_path() / name;
  // In a sticky directory, Linux rejects O_CREAT on another user's file.
  int lock = open(path.c_str(), O_RDONLY | O_NOFOLLOW);
  if (lock < 0) {
    lock = open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_CREAT, 0444);
    if (lock < 0) fail(Fault::kSystem, "cannot open ", path.string(), ": ", std::strerror(errno));
    fchmod(lock, 0444);  // Overrides the umask.
  }
  return lock;
}

}  // namespace

std::vector<std::string> lock_devices(std::string_view vendor,
                                      const std::vector<std::string>& devices, size_t count) {
  std::vector<int> locks;
  locks.reserve(devices.size());
  for (const std::string& device : devices) locks.push_back(open_device_lock(vendor, device));
  while (true) {
    std::vector<std::string> held;
    for (size_t i = 0; i < locks.size() && held.size() < count; ++i) {
      if (flock(locks[i], LOCK_EX | LOCK_NB) == 0) {
        held.push_back(devices[i]);
      } else if (errno != EWOULDBLOCK) {
        fail(Fault::kSystem, "cannot lock device ", devices[i], ": ", std::strerror(errno));
      }
    }
    if (held.size() == count) return held;
    for (const int lock : locks) flock(lock, LOCK_UN);
    usleep(1000 * (20 + getpid() % 20));
  }
}

}  // namespace devbin
