#include "tools/import/arrays/safetensors.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "layers/files/little_endian.h"
#include "layers/limits.h"
#include "nlohmann/json.hpp"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/json_size.h"

namespace sparse_matmul::internal {
namespace {

using Json = nlohmann::json;

// A file is the header's length, the header, and the tensors end to end.
constexpr size_t kHeaderOffset = sizeof(uint64_t);

// JSON values in a header: room for the most tensors, with eight axes each.
constexpr int kMaxHeaderItems = 16 * kMaxNamedArrays;

struct Entry {
  std::string name;
  StoredLayout layout;
  int64_t begin = 0;
  int64_t end = 0;
};

absl::Status Corrupt(absl::string_view cause) {
  return absl::DataLossError(
      absl::StrCat("corrupt .safetensors header: ", cause));
}

StoredType TypeOf(absl::string_view dtype) {
  if (dtype == "F16") return StoredType::kFloat16;
  if (dtype == "BF16") return StoredType::kBfloat16;
  if (dtype == "F32") return StoredType::kFloat32;
  if (dtype == "F64") return StoredType::kFloat64;
  if (dtype == "BOOL" || dtype == "U8") return StoredType::kByte;
  return StoredType::kOther;
}

absl::StatusOr<std::vector<int64_t>> ParseSizes(const Json& entry,
                                                const char* key) {
  const auto list = entry.find(key);
  const auto is_size = [](const Json& item) {
    return item.is_number_unsigned() &&
           item.get<uint64_t>() <=
               uint64_t{std::numeric_limits<int64_t>::max()};
  };
  if (list == entry.end() || !list->is_array() ||
      !std::all_of(list->begin(), list->end(), is_size)) {
    return Corrupt(absl::StrCat(key, " is not a list of sizes"));
  }
  return list->get<std::vector<int64_t>>();
}

absl::StatusOr<Entry> ParseEntry(const std::string& name, const Json& json) {
  const auto dtype = json.find("dtype");
  if (dtype == json.end() || !dtype->is_string()) return Corrupt("no dtype");
  StoredLayout layout;
  layout.dtype = dtype->get<std::string>();
  layout.type = TypeOf(layout.dtype);
  SM_ASSIGN_OR_RETURN(layout.shape, ParseSizes(json, "shape"));
  SM_ASSIGN_OR_RETURN(const auto offsets, ParseSizes(json, "data_offsets"));
  if (offsets.size() != 2 || offsets[0] > offsets[1]) {
    return Corrupt("data_offsets is not a start and an end");
  }
  return Entry{name, std::move(layout), offsets[0], offsets[1]};
}

// The entries in the order of their data.
absl::StatusOr<std::vector<Entry>> ParseHeader(absl::Span<const uint8_t> text) {
  if (MeasureJson(text).items > kMaxHeaderItems) {
    return Invalid("the header has too many values: the limit is ",
                   kMaxHeaderItems);
  }
  const Json header = Json::parse(text.begin(), text.end(), /*cb=*/nullptr,
                                  /*allow_exceptions=*/false);
  if (!header.is_object()) return Corrupt("it is not a JSON object");
  if (header.size() > kMaxNamedArrays) {
    return Invalid("it holds ", header.size(), " tensors: the limit is ",
                   kMaxNamedArrays);
  }
  std::vector<Entry> entries;
  for (const auto& item : header.items()) {
    if (item.key() == "__metadata__") continue;
    SM_ASSIGN_OR_RETURN(entries.emplace_back(),
                        InContext(Describe("tensor", item.key()),
                                  ParseEntry(item.key(), item.value())));
  }
  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
    return std::tie(a.begin, a.end) < std::tie(b.begin, b.end);
  });
  return entries;
}

// The format allows no gaps or overlaps, which also bounds what is allocated.
absl::Status CheckCoverage(absl::Span<const Entry> entries,
                           int64_t data_bytes) {
  int64_t end = 0;
  for (const Entry& entry : entries) {
    if (entry.begin != end) {
      return Corrupt(absl::StrCat(Describe("tensor", entry.name), " starts at ",
                                  entry.begin, " instead of ", end));
    }
    end = entry.end;
  }
  if (end == data_bytes) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat(
      data_bytes < end ? "truncated" : "corrupt", ": its tensors need ", end,
      " bytes of data, but there are ", data_bytes));
}

}  // namespace

absl::StatusOr<NamedArrays> ParseSafetensors(absl::Span<const uint8_t> file) {
  if (file.size() < kHeaderOffset ||
      LoadLittleEndian<uint64_t>(file.data()) > file.size() - kHeaderOffset) {
    return absl::DataLossError(
        "truncated, or not a .safetensors file: it ends within its header");
  }
  const auto length = LoadLittleEndian<uint64_t>(file.data());
  if (length > kMaxSafetensorsHeaderBytes) {
    return Invalid("the header is too large: the limit is ",
                   kMaxSafetensorsHeaderBytes, " bytes");
  }
  const absl::Span<const uint8_t> data = file.subspan(kHeaderOffset + length);
  SM_ASSIGN_OR_RETURN(const std::vector<Entry> entries,
                      ParseHeader(file.subspan(kHeaderOffset, length)));
  SM_RETURN_IF_ERROR(CheckCoverage(entries, static_cast<int64_t>(data.size())));
  NamedArrays arrays;
  for (const Entry& entry : entries) {
    SM_ASSIGN_OR_RETURN(
        arrays[entry.name],
        InContext(
            Describe("tensor", entry.name),
            DecodeArray(entry.layout,
                        data.subspan(entry.begin, entry.end - entry.begin))));
  }
  return arrays;
}

}  // namespace sparse_matmul::internal
