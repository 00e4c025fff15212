// Moves arrays and matrices into and out of a FlatBuffer.

#ifndef LAYERS_MODEL_FILE_BUFFER_H_
#define LAYERS_MODEL_FILE_BUFFER_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "flatbuffers/flatbuffers.h"
#include "layers/model/graph/matrix.h"
#include "model_generated.h"

namespace sparse_matmul::internal {

// Write each part in a statement of its own. As arguments of one call, parts
// would be written in an order, and so to bytes, that depends on the compiler.
class BufferWriter {
 public:
  // `format` is that of the file.
  explicit BufferWriter(uint32_t format) : format_(format) {}

  flatbuffers::FlatBufferBuilder& builder() { return builder_; }

  // Once false it stays so, and arrays are skipped: an overfull builder aborts.
  bool HasRoomFor(size_t bytes);

  template <typename Number>
  flatbuffers::Offset<flatbuffers::Vector<Number>> Write(
      const std::vector<Number>& numbers) {
    if (!HasRoomFor(numbers.size() * sizeof(Number))) return {};
    return builder_.CreateVector(numbers);
  }
  // Floats, or the few that they repeat in a pattern, with that as boxes.
  struct Pattern {
    flatbuffers::Offset<flatbuffers::Vector<float>> values;
    flatbuffers::Offset<flatbuffers::Vector<int32_t>> boxes;
  };
  Pattern WritePattern(const std::vector<float>& numbers);
  // Both are null if the format allows that for zeros.
  Pattern WriteUnlessZeros(const std::vector<float>& numbers);
  flatbuffers::Offset<flatbuffers::String> Write(const std::string& text);
  flatbuffers::Offset<schema::Matrix> Write(const Matrix& matrix);

  // `indices` as boxes. It is empty if the format has none, or they would take
  // more than `most` numbers.
  std::vector<int32_t> AsBoxes(const std::vector<int32_t>& indices,
                               size_t most) const;

 private:
  uint32_t format_;
  flatbuffers::FlatBufferBuilder builder_;
  bool full_ = false;
};

// Copies from a verified buffer. An absent array reads as empty.
class BufferReader {
 public:
  explicit BufferReader(size_t buffer_bytes) : unread_bytes_(buffer_bytes) {}

  // The first refusal, after which what was read means nothing.
  const absl::Status& status() const { return status_; }
  void Refuse(const char* cause);

  // Tables may point at the same array, which would let a small file fill the
  // memory. So no more is copied than the buffer holds.
  template <typename Number>
  std::vector<Number> Read(const flatbuffers::Vector<Number>* numbers) {
    if (numbers == nullptr) return {};
    const size_t bytes = numbers->size() * sizeof(Number);
    if (bytes > unread_bytes_) {
      Refuse("its arrays overlap");
      return {};
    }
    unread_bytes_ -= bytes;
    return {numbers->data(), numbers->data() + numbers->size()};
  }
  std::string Read(const flatbuffers::String* text);
  Matrix Read(const schema::Matrix* matrix);
  // The list that they cover. Any place that they miss holds zero.
  std::vector<int32_t> ReadBoxes(const flatbuffers::Vector<int32_t>* boxes);
  std::vector<float> ReadPattern(const flatbuffers::Vector<float>* values,
                                 const flatbuffers::Vector<int32_t>* boxes);

 private:
  std::vector<uint8_t> ReadValues(const schema::Matrix& matrix,
                                  ElementType type);

  size_t unread_bytes_;
  int64_t unpacked_ = 0;  // The length of all lists of boxes so far.
  absl::Status status_;
};

// The oldest format that can hold `matrix`.
uint32_t FormatNeededBy(const Matrix& matrix);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_FILE_BUFFER_H_
