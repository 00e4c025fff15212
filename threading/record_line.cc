// The half of a DebugPrint that runs on the worker.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "numerics/c_order.h"
#include "sparse_matmul/internal/debug_value.h"
#include "threading/debug_rings.h"
#include "threading/line_record.h"

namespace sparse_matmul::internal {
namespace {

const TensorView* TensorOf(const DebugValue& value) {
  return value.form == DebugValue::Form::kTensor
             ? static_cast<const TensorView*>(value.data)
             : nullptr;
}

inline uint64_t BytesOf(const DebugValue& value) {
  const TensorView* const tensor = TensorOf(value);
  if (tensor == nullptr) return sizeof(ValueHeader) + value.bytes;
  // No ring holds as many, and a broadcast view may have far more.
  constexpr int64_t kTooMany = int64_t{1} << 32;
  return sizeof(ValueHeader) + tensor->rank() * sizeof(int64_t) +
         std::min(tensor->size(), kTooMany) * DTypeSize(value.type);
}

char* Append(const void* from, size_t bytes, char* to) {
  return std::copy_n(static_cast<const char*>(from), bytes, to);
}

inline char* Append(const DebugValue& value, char* to) {
  const TensorView* const tensor = TensorOf(value);
  const ValueHeader header{
      static_cast<uint32_t>(BytesOf(value) - sizeof(ValueHeader)), value.form,
      value.type,
      static_cast<uint16_t>(tensor != nullptr ? tensor->rank() : 0)};
  std::memcpy(to, &header, sizeof(header));
  to += sizeof(header);
  if (tensor == nullptr) return Append(value.data, value.bytes, to);
  return CopyInCOrder(*tensor, Append(tensor->shape().data(),
                                      header.rank * sizeof(int64_t), to));
}

}  // namespace

void RecordLine(absl::string_view format,
                absl::Span<const DebugValue> values) noexcept {
  if (!Watching(kWatchLines)) return;
  const OwnRing ring;
  Recorder* const recorder = ring.recorder();
  if (recorder == nullptr) return;
  uint64_t bytes = sizeof(ValueHeader) + format.size();
  for (const DebugValue& value : values) bytes += BytesOf(value);
  char* to =
      recorder->BeginLine(ring.index(), std::min<uint64_t>(bytes, PTRDIFF_MAX));
  if (to == nullptr) return;
  to = Append(DebugValue::Of(format), to);
  for (const DebugValue& value : values) to = Append(value, to);
  recorder->Commit(ring.index());
}

}  // namespace sparse_matmul::internal
