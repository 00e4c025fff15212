#include "tools/cli/onnx_flags.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "numerics/platform/errors.h"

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

// Adds "NAME=" and then numbers, which `parse` reads or refuses.
template <typename Number, typename Parse>
absl::Status AddNumbers(
    absl::string_view text, char separator, absl::string_view form, Parse parse,
    std::vector<std::pair<std::string, std::vector<Number>>>& list) {
  const auto [name, words] = Split(text);
  if (name.empty()) return Malformed(text, form);
  std::vector<Number> numbers;
  for (const absl::string_view word : absl::StrSplit(words, separator)) {
    if (!parse(word, numbers.emplace_back())) return Malformed(text, form);
  }
  return Add(name, std::move(numbers), list);
}

bool ParseFinite(absl::string_view word, double& value) {
  return absl::SimpleAtod(word, &value) && std::isfinite(value);
}

}  // namespace

absl::Status AddStateFlag(absl::string_view text,
                          importer::PortOptions& options) {
  // With no output, the input is data.
  if (absl::ConsumeSuffix(&text, "=") && !text.empty()) {
    return Add(text, std::string(), options.states);
  }
  const auto [input, output] = Split(text);
  if (input.empty()) return Malformed(text, "INPUT=OUTPUT");
  return Add(input, std::string(output), options.states);
}

absl::Status AddShapeFlag(absl::string_view text,
                          importer::PortOptions& options) {
  const auto parse = [](absl::string_view word, int64_t& size) {
    return absl::SimpleAtoi(word, &size) && size >= 1;
  };
  return AddNumbers(text, 'x', "NAME=1x576, with sizes of at least 1", parse,
                    options.shapes);
}

absl::Status AddSetFlag(absl::string_view text,
                        importer::PortOptions& options) {
  return AddNumbers(text, ',', "NAME=16000 or NAME=0.5,1,2", ParseFinite,
                    options.constants);
}

absl::Status AddTimeAxisFlag(absl::string_view text,
                             importer::PortOptions& options) {
  const auto [name, word] = Split(text);
  std::optional<int> axis;
  if (word != "none" && !absl::SimpleAtoi(word, &axis.emplace()))
    return Malformed(text, "INPUT=1 or INPUT=none");
  return Add(name, axis, options.time_axes);
}

absl::Status AddKeepOutputFlag(absl::string_view text,
                               importer::PortOptions& options) {
  options.kept_outputs.emplace_back(text);
  return absl::OkStatus();
}

absl::Status AddInitialStateFlag(absl::string_view text,
                                 InitialState& initial) {
  if (absl::EndsWithIgnoreCase(text, ".npz")) {
    initial.files.emplace_back(text);
    return absl::OkStatus();
  }
  return AddNumbers(text, ',', "NAME=1, NAME=0.5,1,2 or FILE.npz", ParseFinite,
                    initial.values);
}

}  // namespace sparse_matmul::internal
