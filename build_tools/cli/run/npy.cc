#include "build_tools/cli/run/npy.h"

#include <algorithm>
#include <cstring>

#include "support/error.h"
#include "support/files.h"

namespace devbin {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

// What follows a key in the header, a Python dict: {'descr': '<f4', 'shape': (3, 4), ...}
std::string_view npy_field(std::string_view header, std::string_view key, char open, char close) {
  const size_t name = header.find(concat('\'', key, '\''));
  const size_t first =
      name == std::string_view::npos ? name : header.find(open, name + key.size() + 2);
  const size_t last = first == std::string_view::npos ? first : header.find(close, first + 1);
  if (last == std::string_view::npos) {
    fail(Fault::kBadInput, "its header lacks '", key, "'; save it again with numpy.save");
  }
  return header.substr(first + 1, last - first - 1);
}

Array parse_npy(std::string_view file) {
  if (!file.starts_with(kNpyMagic) || file.size() < 12) {
    fail(Fault::kBadInput, "it is not a .npy file; write one with numpy.save");
  }
  const size_t length_size = file[6] == 1 ? 2 : 4;
  uint32_t header_size = 0;
  std::memcpy(&header_size, &file[8], length_size);
  const std::string_view header = file.substr(8 + length_size, header_size);

  // A boolean is a byte of 0 or 1.
  const std::string_view descr = npy_field(header, "descr", '\'', '\'');
  const auto type = std::ranges::find_if(element_types(), [&](const ElementType& each) {
    return descr.size() == 3 &&
           (descr == "|b1" ? "u1" : descr.substr(1)) == concat(each.kind, each.size);
  });
  if (type == element_types().end()) {
    fail(Fault::kBadInput,
         "its elements are not plain integers or floats; convert it with astype()");
  }

  Array array{*type, {}, std::string(file.substr(8 + length_size + header.size()))};
  long double needed = type->size;
  for (const std::string_view extent : split(npy_field(header, "shape", '(', ')'), ", ")) {
    needed *= array.shape.emplace_back(parse_number(extent).value_or(UINT32_MAX));
  }
  if (needed != array.bytes.size()) {
    fail(Fault::kBadInput, "its ", array.bytes.size(),
         " bytes of data do not fit its shape; it is ", "cut or damaged, so save it again");
  }
  if (npy_field(header, "fortran_order", ':', ',').find("True") != std::string_view::npos) {
    fail(Fault::kBadInput, "it is in Fortran order, and the kernel may expect either; save ",
         "numpy.ascontiguousarray(a) for rows, or a.T for columns");
  }
  for (auto element = array.bytes.begin(); descr[0] == '>' && element != array.bytes.end();
       element += type->size) {
    std::reverse(element, element + type->size);
  }
  return array;
}

}  // namespace

Array read_npy(const fs::path& path) {
  const std::string file = read_file(path);
  return about(path.string(), [&] { return parse_npy(file); });
}

void write_npy(const fs::path& path, const Array& array) {
  std::string header = concat("{'descr': '<", array.type.kind, array.type.size,
                              "', 'fortran_order': False, 'shape': (");
  for (const uint64_t extent : array.shape) header += concat(extent, ", ");
  header += "), }";
  constexpr size_t kLead = 10;  // The magic, the version and the header's length.
  header.resize((kLead + header.size() + 64) / 64 * 64 - kLead - 1, ' ');
  header += '\n';

  OutputFile file(path);
  file.write(concat(kNpyMagic, '\1', '\0', static_cast<char>(header.size()),
                    static_cast<char>(header.size() >> 8), header));
  file.write(array.bytes);
  file.commit();
}

}  // namespace devbin
