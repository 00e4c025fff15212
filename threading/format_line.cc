// The half of a DebugPrint that runs when the log is flushed.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <utility>

#include "absl/strings/charconv.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/string_view.h"
#include "threading/line_record.h"

namespace sparse_matmul::internal {
namespace {

using Form = DebugValue::Form;

class Formatter {
 public:
  explicit Formatter(absl::Span<const char> record)
      : next_(record.begin()), end_(record.end()) {}

  std::string Format() && {
    absl::string_view format = TakeText(Take<ValueHeader>());
    while (next_ != end_) {
      const size_t place = format.find("{}");
      const bool placed = place != absl::string_view::npos;
      absl::StrAppend(&text_, format.substr(0, place));
      format.remove_prefix(placed ? place + 2 : format.size());
      if (!placed && !text_.empty() && text_.back() != ' ') text_ += ' ';
      AddValue(placed);
    }
    absl::StrAppend(&text_, format);
    return std::move(text_);
  }

 private:
  template <typename T>
  T Take() {
    T value;
    std::memcpy(static_cast<void*>(&value), next_, sizeof(value));
    next_ += sizeof(value);
    return value;
  }

  absl::string_view TakeText(const ValueHeader& header) {
    next_ += header.bytes;
    return {next_ - header.bytes, header.bytes};
  }

  void AddValue(bool placed) {
    const auto header = Take<ValueHeader>();
    if (header.form == Form::kText) {
      absl::StrAppend(&text_, TakeText(header));
    } else if (header.form == Form::kNumber && placed) {
      const size_t start = text_.size();
      AddNumber(header.type);
      // With no type beside it, a float should still look like one.
      if (header.type >= DType::kFloat16 &&
          text_.find_first_not_of("-0123456789", start) == std::string::npos)
        text_ += ".0";
    } else {
      AddArray(header);
    }
  }

  void AddArray(const ValueHeader& header) {
    const char* const end = next_ + header.bytes;
    std::array<int64_t, kMaxTensorRank> shape = {
        static_cast<int64_t>(header.bytes / DTypeSize(header.type))};
    for (int axis = 0; axis < header.rank; ++axis)
      shape[axis] = Take<int64_t>();
    const size_t rank = header.form == Form::kVector ? 1 : header.rank;
    // In the order of DType.
    constexpr char kNames[][5] = {"bool", "s8",  "u8",  "s16", "u16",
                                  "s32",  "u32", "s64", "u64", "f16",
                                  "bf16", "f32", "f64"};
    absl::StrAppend(&text_, kNames[static_cast<int>(header.type)], "[");
    for (size_t axis = 0; axis < rank; ++axis)
      absl::StrAppend(&text_, axis > 0 ? "," : "", shape[axis]);
    text_ += "] ";
    if (next_ == end) {
      text_ += "{}";  // However long its other axes are.
    } else {
      AddElements(header.type, {shape.data(), rank});
    }
  }

  void AddElements(DType type, absl::Span<const int64_t> shape) {
    if (shape.empty()) return AddNumber(type);
    text_ += '{';
    for (int64_t i = 0; i < shape[0]; ++i) {
      if (i > 0) text_ += ", ";
      AddElements(type, shape.subspan(1));
    }
    text_ += '}';
  }

  void AddNumber(DType type) {
    switch (type) {
      case DType::kBool:
        return absl::StrAppend(&text_, Take<uint8_t>() != 0 ? "true" : "false");
      case DType::kInt8:
        return AddSigned(Take<int8_t>());
      case DType::kUint8:
        return AddSigned(Take<uint8_t>());
      case DType::kInt16:
        return AddSigned(Take<int16_t>());
      case DType::kUint16:
        return AddSigned(Take<uint16_t>());
      case DType::kInt32:
        return AddSigned(Take<int32_t>());
      case DType::kUint32:
        return AddSigned(Take<uint32_t>());
      case DType::kInt64:
        return AddSigned(Take<int64_t>());
      case DType::kUint64:
        return absl::StrAppend(&text_, Take<uint64_t>());
      case DType::kFloat16:
        return AddFloat(static_cast<float>(Take<csrblocksparse::fp16>()));
      case DType::kBfloat16:
        return AddFloat(static_cast<float>(Take<csrblocksparse::bfloat16>()));
      case DType::kFloat32:
        return AddFloat(Take<float>());
      case DType::kFloat64:
        return AddFloat(Take<double>());
    }
  }

  void AddSigned(int64_t value) { absl::StrAppend(&text_, value); }

  // The shortest digits that read back as `value`, in any locale. Phones do not
  // all have std::to_chars for floats.
  template <typename Float>
  void AddFloat(Float value) {
    std::string shortest;
    for (int digits = std::numeric_limits<Float>::max_digits10; digits > 0;
         --digits) {
      std::string text = absl::StrFormat("%.*g", digits, value);
      Float read = 0;
      absl::from_chars(text.data(), text.data() + text.size(), read);
      if (shortest.empty() || (read == value && text.size() < shortest.size()))
        shortest = std::move(text);
    }
    text_ += shortest;
  }

  const char* next_;
  const char* const end_;
  std::string text_;
};

}  // namespace

std::string FormatLine(absl::Span<const char> record) {
  return Formatter(record).Format();
}

}  // namespace sparse_matmul::internal
