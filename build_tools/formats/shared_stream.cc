#include "build_tools/formats/shared_stream.h"

#include <limits>
#include <utility>

#include "build_tools/formats/container.h"

namespace devbin {

SharedBytes SharedStream::read(uint64_t offset, uint64_t size) {
  refuse_extreme_ratio(stored_.size(), size_);
  const std::lock_guard lock(mutex_);
  if (!whole_.storage) {
    if (offset >= position_) return read_forward(offset, size);
    expander_.reset();
    position_ = 0;
    whole_ = read_forward(0, size_);
  }
  return {whole_.view.substr(offset, size), whole_.storage};
}

SharedBytes SharedStream::read_forward(uint64_t offset, uint64_t size) {
  // After the last image or an error there is no position to continue from.
  const uint64_t start = std::exchange(position_, std::numeric_limits<uint64_t>::max());
  std::unique_ptr<Expander> expander = expander_ ? std::move(expander_) : open_(stored_);
  expander->skip(offset - start);
  SharedBytes bytes = share_bytes(expander->read(size));
  const uint64_t end = offset + size;
  if (end < images_end_) {
    expander_ = std::move(expander);
    position_ = end;
  } else {
    expander->skip(size_ - end);
    expander->finish();
  }
  return bytes;
}

}  // namespace devbin
