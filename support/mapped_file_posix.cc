#include "support/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstring>

#include "support/error.h"

namespace devbin {

MappedFile::MappedFile(const std::string& path) {
  // O_NONBLOCK: opening a pipe must not wait for a writer.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  const char* cause = nullptr;
  struct stat status{};
  if (descriptor < 0 || fstat(descriptor, &status) != 0) {
    cause = std::strerror(errno);
  } else if (!S_ISREG(status.st_mode)) {
    cause = "it is not a regular file";
  } else if (const auto size = static_cast<size_t>(status.st_size); size > 0) {
    void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (address == MAP_FAILED) {
      cause = std::strerror(errno);
    } else {
      bytes_ = {static_cast<const char*>(address), size};
    }
  }
  if (descriptor >= 0) close(descriptor);
  if (cause != nullptr) fail(Fault::kBadInput, "cannot read '", path, "': ", cause);
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void prefault_pages(char* buffer, size_t size) {
  constexpr size_t kMinimumSize = 32 << 10;
  constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which older headers lack.
  if (size < kMinimumSize) return;
  const size_t before = reinterpret_cast<uintptr_t>(buffer) % static_cast<size_t>(getpagesize());
  madvise(buffer - before, before + size, kPopulateWrite);  // Linux before 5.14 does nothing.
}

}  // namespace devbin
