#include "tools/import/npy.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "layers/errors.h"
#include "layers/files/little_endian.h"
#include "layers/files/read_file.h"
#include "layers/limits.h"
#include "layers/status_macros.h"
#include "sparse_matmul/numerics/float16_types.h"
#include "tools/import/npy_header.h"

namespace sparse_matmul::internal {
namespace {

// A file is this, two bytes of version, the header's length, the header and the
// data. The length takes two bytes in version 1, and four after that.
constexpr absl::string_view kMagic = "\x93NUMPY";
constexpr size_t kLengthOffset = kMagic.size() + 2;

struct Sections {
  absl::string_view header;
  absl::Span<const uint8_t> data;
};

absl::Status NotNpy(absl::string_view file) {
  if (file.empty()) return Invalid("not a .npy file: it is empty");
  if (absl::StartsWith(file, "PK")) {
    return Invalid(
        "not a .npy file but a zip archive, such as a .npz or a PyTorch "
        "checkpoint. Load it, and save one array with np.save(path, array)");
  }
  if (absl::StartsWith(file, "\x80")) {
    return Invalid(
        "not a .npy file but a pickle. Load it, and save one array with "
        "np.save(path, array)");
  }
  return Invalid("not a .npy file. np.save(path, array) writes one");
}

absl::StatusOr<Sections> Split(absl::Span<const uint8_t> file) {
  const absl::string_view text(reinterpret_cast<const char*>(file.data()),
                               file.size());
  if (!absl::StartsWith(text, kMagic)) return NotNpy(text);
  const auto truncated = [] {
    return absl::DataLossError("truncated: it ends within the .npy header");
  };
  if (file.size() < kLengthOffset + sizeof(uint32_t)) return truncated();

  const int version = file[kMagic.size()];
  if (version < 1 || version > 3) {
    return Invalid(".npy version ", version, " is not one of 1, 2 and 3");
  }
  const size_t start = kLengthOffset + (version == 1 ? 2 : 4);
  const size_t length = version == 1
                            ? LoadLittleEndian<uint16_t>(&file[kLengthOffset])
                            : LoadLittleEndian<uint32_t>(&file[kLengthOffset]);
  if (length > file.size() - start) return truncated();
  return Sections{text.substr(start, length), file.subspan(start + length)};
}

// The number of elements, once `data_bytes` is known to be just enough.
absl::StatusOr<size_t> CountElements(absl::Span<const int64_t> shape,
                                     size_t element_bytes, size_t data_bytes) {
  auto bytes = static_cast<int64_t>(element_bytes);
  // As in NumPy, an empty axis does not excuse the others.
  for (const int64_t size : shape) {
    if (size > kMaxArrayBytes / bytes) {
      return absl::OutOfRangeError(absl::StrCat("the shape ", Bracketed(shape),
                                                " is too large: the limit is ",
                                                kMaxArrayBytes, " bytes"));
    }
    bytes *= std::max<int64_t>(size, 1);
  }
  const size_t needed = absl::c_linear_search(shape, 0) ? 0 : bytes;
  if (data_bytes != needed) {
    return absl::DataLossError(
        absl::StrCat(data_bytes < needed ? "truncated" : "corrupt",
                     ": the shape ", Bracketed(shape), " needs ", needed,
                     " bytes of data, but there are ", data_bytes));
  }
  return needed / element_bytes;
}

// Where element `stored` of an array in Fortran order goes in C order.
size_t FortranToC(absl::Span<const int64_t> shape, size_t stored) {
  size_t offset = 0;
  for (const size_t size : shape) {
    offset = offset * size + stored % size;
    stored /= size;
  }
  return offset;
}

template <typename Stored>
absl::StatusOr<Array> Decode(const NpyHeader& header,
                             absl::Span<const uint8_t> data) {
  SM_ASSIGN_OR_RETURN(const size_t count,
                      CountElements(header.shape, sizeof(Stored), data.size()));
  const bool big_endian = header.descr[0] == '>';
  Array array{header.shape, std::vector<float>(count)};
  for (size_t i = 0; i < count; ++i) {
    std::array<uint8_t, sizeof(Stored)> bytes;
    std::copy_n(&data[i * bytes.size()], bytes.size(), bytes.begin());
    if (big_endian) absl::c_reverse(bytes);
    const auto value = LoadLittleEndian<Stored>(bytes.data());
    const size_t offset =
        header.fortran_order ? FortranToC(header.shape, i) : i;
    array.values[offset] = static_cast<float>(value);
    if constexpr (std::is_same_v<Stored, double>) {
      if (std::isfinite(value) && std::isinf(array.values[offset])) {
        return Invalid("the value at ", Bracketed(IndexOf(array, offset)), ", ",
                       value, ", is too large for float32");
      }
    }
  }
  return array;
}

}  // namespace

absl::StatusOr<Array> ParseNpy(absl::Span<const uint8_t> file) {
  SM_ASSIGN_OR_RETURN(const Sections sections, Split(file));
  SM_ASSIGN_OR_RETURN(const NpyHeader header, ParseNpyHeader(sections.header));
  const std::string& dtype = header.descr;
  if (dtype == "<f2" || dtype == ">f2") {
    return Decode<csrblocksparse::fp16>(header, sections.data);
  }
  if (dtype == "<f4" || dtype == ">f4")
    return Decode<float>(header, sections.data);
  if (dtype == "<f8" || dtype == ">f8")
    return Decode<double>(header, sections.data);
  return Invalid("it holds ",
                 dtype == "|O" ? "pickled objects" : Describe("dtype", dtype),
                 ", not float16, float32 or float64. Save it with "
                 "np.save(path, array.astype(np.float32))");
}

absl::StatusOr<Array> ReadNpy(const std::string& path) {
  SM_ASSIGN_OR_RETURN(const std::vector<uint8_t> file,
                      ReadFile(path, kMaxArrayBytes));
  return InContext(path, ParseNpy(file));
}

std::vector<uint8_t> SerializeNpy(const Array& array) {
  constexpr size_t kHeaderOffset = kLengthOffset + sizeof(uint16_t);
  constexpr size_t kDataAlignment = 64;
  const std::string header =
      absl::StrCat("{'descr': '<f4', 'fortran_order': False, 'shape': (",
                   absl::StrJoin(array.shape, ", "),
                   array.shape.size() == 1 ? "," : "", "), }");
  // Spaces and one newline fill the gap before the data.
  const size_t data_offset =
      ((kHeaderOffset + header.size()) / kDataAlignment + 1) * kDataAlignment;

  std::vector<uint8_t> file(data_offset + array.values.size() * sizeof(float),
                            ' ');
  absl::c_copy(kMagic, file.begin());
  file[kMagic.size()] = 1;
  file[kMagic.size() + 1] = 0;
  StoreLittleEndian(static_cast<uint16_t>(data_offset - kHeaderOffset),
                    &file[kLengthOffset]);
  absl::c_copy(header, &file[kHeaderOffset]);
  file[data_offset - 1] = '\n';
  for (size_t i = 0; i < array.values.size(); ++i) {
    StoreLittleEndian(array.values[i], &file[data_offset], i);
  }
  return file;
}

}  // namespace sparse_matmul::internal
