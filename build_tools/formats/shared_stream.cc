#include "build_tools/formats/shared_stream.h"

#include <limits>
#include <utility>

#include "build_tools/formats/container.h"

namespace devbin {

SharedBytes SharedStream::read(uint64_t offset, uint64_t size) {
  reject_extreme_ratio(stored_.size(), size_);
  const std::lock_guard lock(mutex_);
  if (!whole_.storage) {
    if (offset >= position_) return read_forward(offset, size);
    decompressor_.reset();
    position_ = 0;
    whole_ = read_forward(0, size_);
  }
  return {whole_.view.substr(offset, size), whole_.storage};
}

SharedBytes SharedStream::read_forward(uint64_t offset, uint64_t size) {
  // After the last image or an error there is no position to continue from.
  const uint64_t start = std::exchange(position_, std::numeric_limits<uint64_t>::max());
  std::unique_ptr<Decompressor> decompressor =
      decompressor_ ? std::move(decompressor_) : open_(stored_);
  decompressor->skip(offset - start);
  SharedBytes bytes = share_bytes(decompressor->read(size));
  const uint64_t end = offset + size;
  if (end < images_end_) {
    decompressor_ = std::move(decompressor);
    position_ = end;
  } else {
    decompressor->skip(size_ - end);
    decompressor->finish();
  }
  return bytes;
}

}  // namespace devbin
