#include "tools/import/arrays/npy.h"

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "layers/files/little_endian.h"
#include "layers/files/read_file.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/arrays/npy_header.h"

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

// Takes each spelling that numpy.dtype does. With no mark, or with "=" or "|",
// the byte order is this machine's, which is little-endian.
StoredType TypeOf(absl::string_view dtype) {
  if (dtype.find_first_of("<>=|") == 0) dtype.remove_prefix(1);
  const auto is = [&](std::initializer_list<absl::string_view> spellings) {
    return absl::c_linear_search(spellings, dtype);
  };
  if (is({"f2", "e", "float16", "half"})) return StoredType::kFloat16;
  if (is({"f4", "f", "float32", "single"})) return StoredType::kFloat32;
  if (is({"f8", "d", "float64", "double", "float", "float_"}))
    return StoredType::kFloat64;
  if (is({"b1", "?", "bool", "bool_", "bool8", "u1", "B", "uint8", "ubyte"}))
    return StoredType::kByte;
  return StoredType::kOther;
}

}  // namespace

absl::StatusOr<StoredArray> ParseAnyNpy(absl::Span<const uint8_t> file) {
  SM_ASSIGN_OR_RETURN(const Sections sections, Split(file));
  SM_ASSIGN_OR_RETURN(const NpyHeader header, ParseNpyHeader(sections.header));
  const StoredLayout layout = {header.descr, TypeOf(header.descr), header.shape,
                               absl::StartsWith(header.descr, ">"),
                               header.fortran_order};
  SM_ASSIGN_OR_RETURN(StoredArray stored, DecodeArray(layout, sections.data));
  if (stored.type == StoredType::kOther) {
    stored.bytes.assign(sections.data.begin(), sections.data.end());
    stored.fortran_order = header.fortran_order;
  }
  return stored;
}

absl::StatusOr<Array> ParseNpy(absl::Span<const uint8_t> file) {
  SM_ASSIGN_OR_RETURN(StoredArray stored, ParseAnyNpy(file));
  SM_RETURN_IF_ERROR(stored.unusable);
  if (stored.is_float()) return std::move(stored.array);
  if (stored.dtype == kStructuredDescr) {
    return Invalid(
        "it holds a structured array. Save one field of it: "
        "np.save(path, array[name].astype(np.float32))");
  }
  return Invalid("it holds ",
                 stored.dtype == "|O" ? "pickled objects"
                                      : Describe("dtype", stored.dtype),
                 ", not float16, float32 or float64. Save the real numbers "
                 "that it stands for, with any quantisation undone: "
                 "np.save(path, array.astype(np.float32))");
}

absl::StatusOr<std::vector<int64_t>> ParseNpyShape(
    absl::Span<const uint8_t> start) {
  SM_ASSIGN_OR_RETURN(const Sections sections, Split(start));
  SM_ASSIGN_OR_RETURN(NpyHeader header, ParseNpyHeader(sections.header));
  return std::move(header.shape);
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
