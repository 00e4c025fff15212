#include "tools/cli/onnx_flags.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "layers/errors.h"

namespace sparse_matmul::internal {
namespace {

// The two sides of the last "=". Both are empty unless neither is.
std::pair<absl::string_view, absl::string_view> Split(absl::string_view text) {
  const size_t at = text.rfind('=');
  if (at == absl::string_view::npos || at == 0 || at + 1 == text.size())
    return {};
  return {text.substr(0, at), text.substr(at + 1)};
}

absl::Status Malformed(absl::string_view text, absl::string_view form) {
  return Invalid(Describe("the value", text), " is not like ", form);
}

template <typename Value>
absl::Status Add(absl::string_view name, Value value,
                 std::vector<std::pair<std::string, Value>>& list) {
  for (const auto& earlier : list) {
    if (earlier.first == name)
      return Invalid(Describe("input", name), " is given twice");
  }
  list.emplace_back(name, std::move(value));
  return absl::OkStatus();
}

}  // namespace

absl::Status AddStateFlag(absl::string_view text, OnnxOptions& options) {
  // With no output, the input is data.
  if (absl::ConsumeSuffix(&text, "=") && !text.empty()) {
    return Add(text, std::string(), options.states);
  }
  const auto [input, output] = Split(text);
  if (input.empty()) return Malformed(text, "INPUT=OUTPUT");
  return Add(input, std::string(output), options.states);
}

absl::Status AddShapeFlag(absl::string_view text, OnnxOptions& options) {
  constexpr char kForm[] = "NAME=1x576, with sizes of at least 1";
  const auto [name, sizes] = Split(text);
  if (name.empty()) return Malformed(text, kForm);
  std::vector<int64_t> shape;
  for (const absl::string_view size : absl::StrSplit(sizes, 'x')) {
    if (!absl::SimpleAtoi(size, &shape.emplace_back()) || shape.back() < 1) {
      return Malformed(text, kForm);
    }
  }
  return Add(name, std::move(shape), options.shapes);
}

absl::Status AddSetFlag(absl::string_view text, OnnxOptions& options) {
  constexpr char kForm[] = "NAME=16000 or NAME=0.5,1,2";
  const auto [name, numbers] = Split(text);
  if (name.empty()) return Malformed(text, kForm);
  std::vector<double> values;
  for (const absl::string_view number : absl::StrSplit(numbers, ',')) {
    if (!absl::SimpleAtod(number, &values.emplace_back()) ||
        !std::isfinite(values.back())) {
      return Malformed(text, kForm);
    }
  }
  return Add(name, std::move(values), options.constants);
}

}  // namespace sparse_matmul::internal
