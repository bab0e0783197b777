// The numbers that `devbin run` passes to a kernel and reads back.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace devbin {

struct ElementType {
  char kind = 0;  ///< 'i', 'u' or 'f', as in NumPy; or 'b' for bfloat16.
  uint32_t size = 0;

  bool operator==(const ElementType&) const = default;
  bool is_float() const { return kind == 'f' || kind == 'b'; }
  /// "f32"
  std::string name() const;
};

/// `long double` holds every value of every element type exactly.
struct Array {
  ElementType type;
  std::vector<uint64_t> shape;  ///< Empty for a scalar.
  std::string bytes;

  bool is_buffer() const { return !shape.empty(); }
  size_t count() const { return bytes.size() / type.size; }
  long double get(size_t index) const;
  /// Rounds a float to the nearest. Throws kUsage for a value that the type cannot hold.
  void set(size_t index, long double value);
  /// The shortest text that reads back as the same element.
  std::string text(size_t index) const;
  /// "f32[1024]"
  std::string describe() const;
};

/// Reads "f32=2", "f32[8]" (zeros), "f32[8]=1", "i32[8]=iota", "u8[3]=1,2,3", or a .npy file's
/// path.
Array parse_array(const std::string& text);

struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

/// Empty if every |actual - expected| <= absolute + relative * |expected|; NaN equals NaN.
/// Integers must be equal.
std::string describe_difference(const Array& actual, const Array& expected, Tolerance tolerance);

/// Writes NumPy's .npy format (numpy.lib.format). bf16 is written as f32.
void write_npy(const std::filesystem::path& path, const Array& array);

}  // namespace devbin
