#include "support/temporary_path.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <semaphore.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <set>
#include <thread>

#include "support/files.h"
#include "support/text.h"

namespace devbin {
namespace {

struct LiveTemporaries {
  std::mutex mutex;
  std::set<fs::path> paths;
  std::set<fs::path> cleaned_directories;
  unsigned next_number = 0;
};

/// Never destroyed, because a signal may arrive during exit.
LiveTemporaries& live_temporaries() {
  static auto* const kLive = new LiveTemporaries;
  return *kLive;
}

sem_t interrupted;
std::atomic<int> interrupting_signal;

/// A signal handler cannot remove a directory tree, so it wakes a thread that does.
void remove_temporaries_on_interrupt() {
  sem_init(&interrupted, 0, 0);
  std::thread([] {
    while (sem_wait(&interrupted) != 0) {
    }
    live_temporaries().mutex.lock();  // Never unlocked: no other thread may create one now.
    std::error_code ignored;
    for (const fs::path& path : live_temporaries().paths) fs::remove_all(path, ignored);
    std::signal(interrupting_signal, SIG_DFL);
    std::raise(interrupting_signal);
  }).detach();
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_flags = SA_RESTART;
    action.sa_handler = [](int received) {
      interrupting_signal = received;
      sem_post(&interrupted);
    };
    sigaction(number, &action, nullptr);
  }
}

/// Returns a descriptor, or -1 with errno set.
int create_exclusively(const fs::path& path, TemporaryPath::Kind kind) {
  if (kind == TemporaryPath::Kind::kFile) {
    return open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  }
  if (mkdir(path.c_str(), 0700) != 0) return -1;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0 && errno == ENOENT) errno = EEXIST;  // Another run removed it; try again.
  return descriptor;
}

}  // namespace

TemporaryPath::TemporaryPath(const fs::path& parent, Kind kind) {
  static std::once_flag once;
  std::call_once(once, remove_temporaries_on_interrupt);
  remove_abandoned_temporaries(parent);
  LiveTemporaries& live = live_temporaries();
  const std::lock_guard lock(live.mutex);
  while (true) {
    path_ = parent / concat(".devbin-", getpid(), '-', live.next_number++, ".tmp");
    descriptor_ = create_exclusively(path_, kind);
    if (descriptor_ < 0 && errno == EEXIST) continue;
    if (descriptor_ < 0) throw std::system_error(errno, std::generic_category());
    flock(descriptor_, LOCK_EX);
    // Until it was locked, another run could remove it as abandoned.
    if (access(path_.c_str(), F_OK) == 0) break;
    close(descriptor_);
  }
  live.paths.insert(path_);
}

TemporaryPath::~TemporaryPath() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  close(descriptor_);
  const std::lock_guard lock(live_temporaries().mutex);
  live_temporaries().paths.erase(path_);
}

void remove_abandoned_temporaries(const fs::path& directory) {
  const std::lock_guard lock(live_temporaries().mutex);
  if (!live_temporaries().cleaned_directories.insert(directory).second) return;
  std::error_code ignored;
  for (const fs::path& path :
       fs::directory_iterator(directory.empty() ? "." : directory, ignored)) {
    if (fnmatch(".devbin-[0-9]*-[0-9]*.tmp", path.filename().c_str(), 0) != 0) continue;
    const int descriptor = open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) continue;
    if (flock(descriptor, LOCK_SH | LOCK_NB) == 0) fs::remove_all(path, ignored);
    close(descriptor);
  }
}

}  // namespace devbin
