#include <sys/mman.h>

#include "build_tools/formats/bytes.h"

namespace devbin {

void release_pages(std::string_view mapped) {
  madvise(const_cast<char*>(mapped.data()), mapped.size(), MADV_DONTNEED);
}

}  // namespace devbin
