// Fuzzes format detection, .safetensors, .npz and --layers. The first part of
// an input names a form, the second is --layers, and the rest depend on the
// form:
//
//   file         a whole file
//   safetensors  a header and its data, which get the right length before them
//   zip          names and members in turn, which get the right checksums
//   shapes       lines such as "fc.weight 3 4", which get data of that size

#include <zip.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "layers/files/little_endian.h"
#include "sparse_matmul/internal/require.h"
#include "tests/fuzz/convert_and_step.h"
#include "tests/fuzz/harness.h"
#include "tools/import/checkpoint/import_checkpoint.h"
#include "tools/import/import.h"

namespace sparse_matmul::internal {
namespace {

std::string WriteSafetensors(const Bytes& header, const Bytes& data) {
  Bytes file(sizeof(uint64_t));
  StoreLittleEndian(uint64_t{header.size()}, file.data());
  file.insert(file.end(), header.begin(), header.end());
  file.insert(file.end(), data.begin(), data.end());
  return WriteScratch("weights.safetensors", file);
}

std::string WriteZip(absl::Span<const Bytes> parts) {
  std::string path = ScratchPath("weights.npz");
  zip_t* const zip = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  for (size_t i = 0; i + 1 < parts.size(); i += 2) {
    zip_source_t* const member =
        zip_source_buffer(zip, parts[i + 1].data(), parts[i + 1].size(), 0);
    const zip_int64_t index =
        zip_file_add(zip, TextOf(parts[i]).c_str(), member, 0);
    if (index < 0) {
      zip_source_free(member);
    } else if (i > 0) {  // Deflating is slow, so only the first member is.
      zip_set_file_compression(zip, index, ZIP_CM_STORE, 0);
    }
  }
  Require(zip_close(zip) == 0, "cannot write an archive");
  return path;
}

NamedArrays ArraysOfShapes(const std::string& lines) {
  constexpr int64_t kMaxValues = 1024;
  NamedArrays arrays;
  for (const absl::string_view line : absl::StrSplit(lines, '\n')) {
    const std::vector<std::string> words = absl::StrSplit(line, ' ');
    Array array;
    int64_t count = 1;
    for (size_t i = 1; i < words.size(); ++i) {
      uint32_t size = 0;
      if (absl::SimpleAtoi(words[i], &size) && count * size <= kMaxValues) {
        array.shape.push_back(size);
        count *= size;
      }
    }
    array.values = TestSignal(count);
    // A variance must be positive.
    for (float& value : array.values) value *= value;
    arrays[words[0]] = {"F32", StoredType::kFloat32, std::move(array)};
  }
  return arrays;
}

void Fuzz(const std::vector<Bytes>& parts, size_t choice) {
  const std::string form = TextOf(parts[0]);
  SourceOptions options;
  if (!parts[1].empty()) options.layers = TextOf(parts[1]);
  if (form == "shapes") {
    auto model =
        ImportCheckpoint(ArraysOfShapes(TextOf(parts[2])), options.layers);
    if (model.ok()) ConvertAndStep(model->graph, choice);
    return;
  }
  if (form == "safetensors") {
    options.weights = WriteSafetensors(parts[2], parts[3]);
  } else if (form == "zip") {
    options.weights = WriteZip(absl::MakeSpan(parts).subspan(2));
  } else {
    options.weights = WriteScratch("weights", parts[2]);
  }
  auto model = Import(options);
  if (model.ok()) ConvertAndStep(model->graph, choice);
}

}  // namespace
}  // namespace sparse_matmul::internal

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace internal = sparse_matmul::internal;
  internal::Fuzz(internal::SplitParts(data, size, 4), size);
  return 0;
}
