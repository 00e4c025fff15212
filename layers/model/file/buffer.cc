#include "layers/model/file/buffer.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>
#include <unordered_map>
#include <utility>

#include "absl/base/casts.h"
#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "layers/model/graph/boxes.h"
#include "layers/two_four.h"

namespace sparse_matmul::internal {
namespace {

using flatbuffers::Offset;
using flatbuffers::Vector;

// Indexed by schema::WeightType.
constexpr ElementType kWeightTypes[] = {
    ElementType::kFloat32, ElementType::kBfloat16, ElementType::kFloat16,
    ElementType::kFixed16, ElementType::kInt8,     ElementType::kInt8x16};

}  // namespace

bool BufferWriter::HasRoomFor(size_t bytes) {
  full_ = full_ || builder_.GetSize() + bytes > size_t{kMaxModelBytes};
  return !full_;
}

BufferWriter::Pattern BufferWriter::WritePattern(
    const std::vector<float>& numbers) {
  std::vector<float> distinct;
  std::vector<int32_t> places;
  std::unordered_map<uint32_t, int32_t> seen;
  for (const float value : numbers) {
    const auto [place, is_new] =
        seen.try_emplace(absl::bit_cast<uint32_t>(value), seen.size());
    if (is_new) distinct.push_back(value);
    places.push_back(place->second);
  }
  const std::vector<int32_t> boxes =
      AsBoxes(places, places.size() - distinct.size());
  if (boxes.empty()) return {Write(numbers), {}};
  const auto values = Write(distinct);
  return {values, Write(boxes)};
}

BufferWriter::Pattern BufferWriter::WriteUnlessZeros(
    const std::vector<float>& numbers) {
  const bool zeros = std::all_of(numbers.begin(), numbers.end(), [](float x) {
    return x == 0 && !std::signbit(x);
  });
  return format_ >= 4 && zeros ? Pattern() : WritePattern(numbers);
}

Offset<flatbuffers::String> BufferWriter::Write(const std::string& text) {
  if (!HasRoomFor(text.size())) return {};
  return builder_.CreateString(text);
}

Offset<schema::Matrix> BufferWriter::Write(const Matrix& matrix) {
  const BlockCsr& weights = matrix.weights;
  const auto type = static_cast<schema::WeightType>(
      std::find(std::begin(kWeightTypes), std::end(kWeightTypes),
                weights.type) -
      std::begin(kWeightTypes));
  const auto row_starts = Write(weights.row_starts);
  const auto block_cols = Write(weights.block_cols);
  Offset<Vector<uint8_t>> values;
  Offset<Vector<uint16_t>> patterns;
  if (weights.block.two_four) {
    const Squeezed squeezed = Squeeze(weights);
    values = Write(squeezed.values);
    patterns = Write(squeezed.patterns);
  } else {
    values = Write(weights.values);
  }
  const auto row_scales = Write(matrix.row_scales);
  const auto write_any = [this](const std::vector<float>& floats) {
    return floats.empty() ? Offset<Vector<float>>() : Write(floats);
  };
  const auto diagonal = write_any(matrix.diagonal);
  const auto column_scales = write_any(matrix.column_scales);
  const auto column_offsets = write_any(matrix.column_offsets);
  return schema::CreateMatrix(
      builder_, type, weights.rows, weights.cols, weights.block.height,
      weights.block.width, row_starts, block_cols, values, row_scales,
      matrix.input_limit, diagonal, patterns, column_scales,
      static_cast<schema::InputType>(matrix.input_type), column_offsets);
}

std::vector<int32_t> BufferWriter::AsBoxes(const std::vector<int32_t>& indices,
                                           size_t most) const {
  if (format_ < 4) return {};
  const auto boxes = FindBoxes(indices, {});
  if (!boxes) return {};
  std::vector<int32_t> numbers = {static_cast<int32_t>(indices.size())};
  for (const Box& box : *boxes) {
    numbers.insert(numbers.end(), {box.rank, box.to, box.from});
    for (int i = 0; i < box.rank; ++i)
      numbers.insert(numbers.end(),
                     {box.axes[i].size, box.axes[i].to, box.axes[i].from});
    if (numbers.size() > most) return {};
  }
  return numbers;
}

std::vector<int32_t> BufferReader::ReadBoxes(
    const flatbuffers::Vector<int32_t>* boxes) {
  const std::vector<int32_t> numbers = Read(boxes);
  const auto refuse = [&] {
    Refuse("its boxes do not fit their list");
    return std::vector<int32_t>();
  };
  if (!status_.ok() || numbers.empty() || numbers[0] < 1 ||
      numbers[0] > kMaxDimension ||
      (unpacked_ += numbers[0]) > kMaxModelValues) {
    return refuse();
  }
  const int64_t size = numbers[0];
  std::vector<int32_t> indices(size);
  int64_t room = size;
  for (size_t at = 1; at < numbers.size();) {
    const int32_t rank = numbers[at];
    if (rank < 0 || rank > Box::kMostAxes ||
        numbers.size() - at < size_t{3} * (rank + 1))
      return refuse();
    Box box{numbers[at + 1], numbers[at + 2], rank};
    at += 3;
    for (int i = 0; i < rank; ++i, at += 3) {
      box.axes[i] = {numbers[at], numbers[at + 1], numbers[at + 2]};
      if (numbers[at] < 1 || box.volume() > room) return refuse();
    }
    room -= box.volume();
    bool fits = true;
    box.ForEach([&](int64_t to, int64_t from) {
      fits = fits && to >= 0 && to < size && from == static_cast<int32_t>(from);
      if (fits) indices[to] = static_cast<int32_t>(from);
    });
    if (!fits) return refuse();
  }
  return indices;
}

std::vector<float> BufferReader::ReadPattern(const Vector<float>* values,
                                             const Vector<int32_t>* boxes) {
  std::vector<float> stored = Read(values);
  if (boxes == nullptr) return stored;
  std::vector<float> numbers;
  for (const size_t place : ReadBoxes(boxes)) {
    if (place >= stored.size()) {
      Refuse("a pattern's boxes lie outside its values");
      break;
    }
    numbers.push_back(stored[place]);
  }
  return numbers;
}

void BufferReader::Refuse(const char* cause) {
  status_.Update(absl::DataLossError(absl::StrCat("corrupt: ", cause)));
}

std::string BufferReader::Read(const flatbuffers::String* text) {
  const std::vector<char> characters = Read<char>(text);
  return {characters.begin(), characters.end()};
}

std::vector<uint8_t> BufferReader::ReadValues(const schema::Matrix& matrix,
                                              ElementType type) {
  if (matrix.patterns() == nullptr) return Read(matrix.values());
  std::optional<std::vector<uint8_t>> values =
      Unsqueeze({Read(matrix.values()), Read(matrix.patterns())}, type);
  if (values.has_value()) return *std::move(values);
  Refuse("a 2:4 matrix's patterns are malformed");
  return {};
}

Matrix BufferReader::Read(const schema::Matrix* matrix) {
  if (matrix == nullptr || matrix->type() > schema::WeightType::MAX) {
    Refuse("a matrix is missing or of an unknown type");
    return {};
  }
  const ElementType type = kWeightTypes[static_cast<size_t>(matrix->type())];
  return {{type,
           matrix->rows(),
           matrix->cols(),
           {matrix->block_height(), matrix->block_width(),
            matrix->patterns() != nullptr},
           Read(matrix->row_starts()),
           Read(matrix->block_cols()),
           ReadValues(*matrix, type)},
          Read(matrix->row_scales()),
          matrix->input_limit(),
          Read(matrix->diagonal()),
          Read(matrix->column_scales()),
          static_cast<InputType>(matrix->input_type()),
          Read(matrix->column_offsets())};
}

uint32_t FormatNeededBy(const Matrix& matrix) {
  if (!matrix.column_scales.empty() ||
      matrix.weights.type == ElementType::kInt8x16 ||
      matrix.input_type != InputType::kAsWeights)
    return 4;
  if (matrix.weights.block.two_four) return 3;
  return matrix.weights.type > ElementType::kFixed16 || !matrix.diagonal.empty()
             ? 2
             : 1;
}

}  // namespace sparse_matmul::internal
