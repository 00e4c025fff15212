#include "tools/import/matrices/scipy.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/arrays/integers.h"
#include "tools/import/matrices/entries.h"

namespace sparse_matmul::internal {
namespace {

using Integers = std::vector<int64_t>;

absl::StatusOr<Integers> Read(const NamedArrays& arrays,
                              const std::string& name) {
  const auto found = arrays.find(name);
  if (found == arrays.end())
    return Invalid("there is no ", Describe("array", name));
  return InContext(Describe("array", name), IntegersOf(found->second));
}

absl::Status Misfit(const Array& data) {
  return Invalid("its indices do not fit its shape and its data, of shape ",
                 Bracketed(data.shape));
}

// CSR and BSR go by rows, and CSC by columns.
absl::Status AddCompressed(const NamedArrays& arrays, const Array& data,
                           const std::string& format, Entries& entries) {
  SM_ASSIGN_OR_RETURN(const Integers starts, Read(arrays, "indptr"));
  SM_ASSIGN_OR_RETURN(const Integers indices, Read(arrays, "indices"));
  if (data.shape.size() != (format == "bsr" ? 3U : 1U)) return Misfit(data);
  const int64_t height = format == "bsr" ? data.shape[1] : 1;
  const int64_t width = format == "bsr" ? data.shape[2] : 1;
  const bool by_columns = format == "csc";
  const int64_t across = by_columns ? entries.rows() : entries.cols();
  const auto lines = static_cast<int64_t>(starts.size()) - 1;
  if (height < 1 || width < 1 || height > entries.rows() ||
      lines * height != (by_columns ? entries.cols() : entries.rows()) ||
      data.shape[0] != static_cast<int64_t>(indices.size()) || starts[0] != 0 ||
      !std::is_sorted(starts.begin(), starts.end()) ||
      starts.back() > data.shape[0])
    return Misfit(data);
  for (int64_t line = 0; line < lines; ++line) {
    for (int64_t block = starts[line]; block < starts[line + 1]; ++block) {
      if (indices[block] < 0 || indices[block] >= across / width)
        return Misfit(data);
      for (int64_t i = 0; i < height * width; ++i) {
        int64_t row = line * height + i / width;
        int64_t col = indices[block] * width + i % width;
        if (by_columns) std::swap(row, col);
        SM_RETURN_IF_ERROR(
            entries.Add(row, col, data.values[block * height * width + i]));
      }
    }
  }
  return absl::OkStatus();
}

absl::Status AddCoordinates(const NamedArrays& arrays, const Array& data,
                            Entries& entries) {
  const bool apart = arrays.count("coords") == 0;
  // All the rows, and then all the columns.
  SM_ASSIGN_OR_RETURN(Integers places, Read(arrays, apart ? "row" : "coords"));
  const size_t count = data.values.size();
  if (apart) {
    SM_ASSIGN_OR_RETURN(const Integers cols, Read(arrays, "col"));
    if (cols.size() != count) return Misfit(data);
    places.insert(places.end(), cols.begin(), cols.end());
  }
  if (places.size() != 2 * count) return Misfit(data);
  for (size_t i = 0; i < count; ++i)
    SM_RETURN_IF_ERROR(
        entries.Add(places[i], places[count + i], data.values[i]));
  return absl::OkStatus();
}

// A diagonal's values are stored by column. Those outside the matrix are
// filling.
absl::Status AddDiagonals(const NamedArrays& arrays, const Array& data,
                          Entries& entries) {
  SM_ASSIGN_OR_RETURN(const Integers offsets, Read(arrays, "offsets"));
  if (data.shape.size() != 2 ||
      data.shape[0] != static_cast<int64_t>(offsets.size()))
    return Misfit(data);
  const int64_t length = data.shape[1];
  for (int64_t i = 0; i < data.shape[0]; ++i) {
    for (int64_t col = 0; col < std::min<int64_t>(length, entries.cols());
         ++col) {
      if (offsets[i] > col || offsets[i] <= col - entries.rows()) continue;
      SM_RETURN_IF_ERROR(
          entries.Add(col - offsets[i], col, data.values[i * length + col]));
    }
  }
  return absl::OkStatus();
}

}  // namespace

bool IsScipyMatrix(const NamedArrays& arrays) {
  return arrays.count("format") + arrays.count("shape") +
                 arrays.count("data") ==
             3 &&
         arrays.at("format").type == StoredType::kOther;
}

absl::StatusOr<BlockCsr> ReadScipyMatrix(const NamedArrays& arrays) {
  // It is ASCII, in bytes or in UTF-32.
  constexpr size_t kLongest = 16;
  std::string format;
  for (const uint8_t byte : arrays.at("format").bytes) {
    if (byte != 0 && format.size() < kLongest)
      format += static_cast<char>(byte);
  }
  SM_ASSIGN_OR_RETURN(const Integers shape, Read(arrays, "shape"));
  SM_ASSIGN_OR_RETURN(Entries entries, Entries::Create(shape));
  const StoredArray& data = arrays.at("data");
  SM_RETURN_IF_ERROR(InContext(Describe("array", "data"), data.unusable));
  if (!data.is_float()) {
    return Invalid(
        "its weights have ", Describe("dtype", data.dtype),
        ". Save the real numbers that they stand for, with any "
        "quantisation undone: save_npz(path, matrix.astype(np.float32))");
  }
  if (format == "csr" || format == "csc" || format == "bsr") {
    SM_RETURN_IF_ERROR(AddCompressed(arrays, data.array, format, entries));
  } else if (format == "coo") {
    SM_RETURN_IF_ERROR(AddCoordinates(arrays, data.array, entries));
  } else if (format == "dia") {
    SM_RETURN_IF_ERROR(AddDiagonals(arrays, data.array, entries));
  } else {
    return Invalid("SciPy's ", Describe("format", format),
                   " is not one of csr, csc, bsr, coo and dia");
  }
  return std::move(entries).Finish();
}

}  // namespace sparse_matmul::internal
