#include "build_tools/formats/decompressor.h"

#include <lz4.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <limits>
#include <new>
#include <utility>

namespace devbin {
namespace {

[[noreturn]] void fail_with_wrong_size(std::string_view than) {
  fail_damaged("its compressed data decompresses to ", than, " than the size that it states");
}

class ZstdDecompressor final : public Decompressor {
 public:
  explicit ZstdDecompressor(std::string_view stored) : input_{stored.data(), stored.size(), 0} {
    if (!context_) throw std::bad_alloc();
  }

 private:
  size_t decompress_into(std::span<char> output) override {
    ZSTD_outBuffer buffer{output.data(), output.size(), 0};
    while (!ended_ && buffer.pos < buffer.size) {
      const size_t before = input_.pos + buffer.pos;
      const size_t status = ZSTD_decompressStream(context_.get(), &buffer, &input_);
      if (ZSTD_isError(status) != 0) fail_damaged("zstd reports: ", ZSTD_getErrorName(status));
      ended_ = status == 0;
      if (!ended_ && input_.pos + buffer.pos == before) fail_damaged("its zstd data is truncated");
    }
    return buffer.pos;
  }

  uint64_t consumed() const override { return input_.pos; }

  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  ZSTD_inBuffer input_;
  bool ended_ = false;
};

class ZlibDecompressor final : public Decompressor {
 public:
  ZlibDecompressor(std::string_view stored, int window_bits) : stored_(stored) {
    if (inflateInit2(&stream_, window_bits) != Z_OK) throw std::bad_alloc();
  }
  ~ZlibDecompressor() override { inflateEnd(&stream_); }
  ZlibDecompressor(const ZlibDecompressor&) = delete;
  ZlibDecompressor& operator=(const ZlibDecompressor&) = delete;

 private:
  static uInt at_most_32_bits(size_t size) {
    return static_cast<uInt>(std::min<size_t>(size, std::numeric_limits<uInt>::max()));
  }

  size_t decompress_into(std::span<char> output) override {
    const uint64_t start = stream_.total_out;
    while (!ended_ && stream_.total_out - start < output.size()) {
      const std::string_view input = stored_.substr(stream_.total_in);
      const std::span<char> room = output.subspan(stream_.total_out - start);
      stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
      stream_.avail_in = at_most_32_bits(input.size());
      stream_.next_out = reinterpret_cast<Bytef*>(room.data());
      stream_.avail_out = at_most_32_bits(room.size());
      const int status = inflate(&stream_, Z_NO_FLUSH);
      ended_ = status == Z_STREAM_END;
      if (status == Z_BUF_ERROR) fail_damaged("its zlib data is truncated");
      if (!ended_ && status != Z_OK) fail_damaged("zlib reports: ", zError(status));
    }
    return stream_.total_out - start;
  }

  uint64_t consumed() const override { return stream_.total_in; }

  std::string_view stored_;
  z_stream stream_{};
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<Decompressor> Decompressor::zstd(std::string_view stored) {
  return std::make_unique<ZstdDecompressor>(stored);
}

std::unique_ptr<Decompressor> Decompressor::zlib(std::string_view stored) {
  return std::make_unique<ZlibDecompressor>(stored, MAX_WBITS);
}

std::unique_ptr<Decompressor> Decompressor::deflate(std::string_view stored) {
  return std::make_unique<ZlibDecompressor>(stored, -MAX_WBITS);
}

void Decompressor::fill(std::span<char> output) {
  if (decompress_into(output) != output.size()) fail_with_wrong_size("less");
}

std::string Decompressor::read(uint64_t size) {
  constexpr uint64_t kFirstStep = 16 << 20;
  std::string bytes;
  while (bytes.size() < size) {
    const uint64_t done = bytes.size();
    bytes.resize(std::min(size, std::max(kFirstStep, 4 * done)));
    fill(std::span(bytes).subspan(done));
  }
  return bytes;
}

void Decompressor::skip(uint64_t size) {
  std::string buffer(std::min<uint64_t>(size, 128 << 10), '\0');
  while (size > 0) {
    const uint64_t step = std::min<uint64_t>(size, buffer.size());
    fill(std::span(buffer).first(step));
    size -= step;
  }
}

uint64_t Decompressor::finish() {
  char extra = 0;
  if (decompress_into({&extra, 1}) != 0) fail_with_wrong_size("more");
  return consumed();
}

std::string decompress_lz4(std::string_view stored, uint64_t size, uint64_t wanted) {
  constexpr uint64_t kBestRatio = 255;
  if (size > kBestRatio * stored.size()) fail_with_wrong_size("less");
  if (std::max<uint64_t>(size, stored.size()) > LZ4_MAX_INPUT_SIZE) {
    fail_damaged("it is larger than an LZ4 block can be");
  }
  std::string bytes(wanted, '\0');
  const int from = static_cast<int>(stored.size());
  const int room = static_cast<int>(wanted);
  const int written =
      wanted < size ? LZ4_decompress_safe_partial(stored.data(), bytes.data(), from, room, room)
                    : LZ4_decompress_safe(stored.data(), bytes.data(), from, room);
  if (written != room) fail_damaged("its LZ4 data does not decompress to the size that it states");
  return bytes;
}

void reject_extreme_ratio(uint64_t stored_size, uint64_t decompressed_size) {
  // Code compresses by a factor of tens. Only a run of one byte reaches this, and only with zstd.
  constexpr uint64_t kMaxRatio = 1024;
  constexpr uint64_t kLargestOfAnyRatio = 256 << 20;
  if (decompressed_size <= std::max(kLargestOfAnyRatio, kMaxRatio * stored_size)) return;
  fail(Fault::kBadInput, "its ", stored_size, " bytes would decompress to ", decompressed_size,
       ", past the limit of ", kMaxRatio,
       " times; fetch it again, or build it without compression");
}

SharedBytes SharedStream::read(uint64_t offset, uint64_t size) {
  reject_extreme_ratio(stored_.size(), size_);
  const std::lock_guard lock(mutex_);
  if (!all_.storage) {
    if (offset >= position_) return read_forward(offset, size);
    decompressor_.reset();
    position_ = 0;
    all_ = read_forward(0, size_);
  }
  return {all_.view.substr(offset, size), all_.storage};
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
