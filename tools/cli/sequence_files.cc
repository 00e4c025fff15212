#include "tools/cli/sequence_files.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "layers/files/read_file.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/files/output_name.h"
#include "tools/files/write_file.h"
#include "tools/import/arrays/npy.h"
#include "tools/import/arrays/npz.h"

namespace sparse_matmul::internal {
namespace {

int WidthOf(Ports ports) {
  return ports.empty() ? 0 : ports.back().offset + ports.back().size;
}

// The shape with each step's axes flattened into `width` values.
absl::StatusOr<std::vector<int64_t>> ShapeInSteps(
    const std::vector<int64_t>& shape, int64_t width) {
  if (shape.empty()) {
    return Invalid(
        "input must be [steps, values] or [values], but the shape is []");
  }
  // One axis is one step, unless the model takes one value at a time.
  const bool has_steps = shape.size() > 1 || width == 1;
  const int64_t values =
      std::accumulate(shape.begin() + (has_steps ? 1 : 0), shape.end(),
                      int64_t{1}, std::multiplies<>());
  if (values != width) {
    return Invalid("the shape ", Bracketed(shape), " gives ", values,
                   " values a step, but the model takes ", width);
  }
  return std::vector<int64_t>{has_steps ? shape[0] : 1, width};
}

absl::StatusOr<Array> ToSteps(Array array, int64_t width) {
  SM_ASSIGN_OR_RETURN(array.shape, ShapeInSteps(array.shape, width));
  for (size_t i = 0; i < array.values.size(); ++i) {
    if (!std::isfinite(array.values[i])) {
      return Invalid("step ", i / width, ": value ", i % width, " is ",
                     NonFiniteName(array.values[i]));
    }
  }
  return array;
}

absl::Status CheckNames(const NamedArrays& arrays, Ports ports) {
  const std::string inputs =
      absl::StrJoin(ports, ", ", [](std::string* out, const PortInfo& port) {
        absl::StrAppend(out, Describe("input", port.name));
      });
  for (const auto& array : arrays) {
    const auto is_it = [&](const PortInfo& port) {
      return port.name == array.first;
    };
    if (std::none_of(ports.begin(), ports.end(), is_it)) {
      return Invalid(Describe("array", array.first),
                     " is not an input. The model takes ", inputs);
    }
  }
  for (const PortInfo& port : ports) {
    if (arrays.count(port.name) == 0) {
      return Invalid("there is no ", Describe("array", port.name),
                     ". The model takes ", inputs);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Array> Interleave(NamedArrays arrays, Ports ports) {
  SM_RETURN_IF_ERROR(CheckNames(arrays, ports));
  std::vector<Array> parts;
  for (const PortInfo& port : ports) {
    StoredArray& stored = arrays.at(port.name);
    const std::string what = Describe("array", port.name);
    SM_RETURN_IF_ERROR(InContext(what, stored.unusable));
    if (!stored.is_float()) {
      return Invalid(what, " has ", Describe("dtype", stored.dtype),
                     ". Save it as float32");
    }
    SM_ASSIGN_OR_RETURN(
        parts.emplace_back(),
        InContext(what, ToSteps(std::move(stored.array), port.size)));
    if (parts.back().shape[0] != parts[0].shape[0]) {
      return Invalid(what, " has ", parts.back().shape[0], " steps, but ",
                     Describe("array", ports[0].name), " has ",
                     parts[0].shape[0]);
    }
  }
  const int64_t steps = parts[0].shape[0];
  Array sequence{{steps, WidthOf(ports)}, {}};
  sequence.values.reserve(steps * WidthOf(ports));
  for (int64_t step = 0; step < steps; ++step) {
    for (const Array& part : parts) {
      const float* row = &part.values[step * part.shape[1]];
      sequence.values.insert(sequence.values.end(), row, row + part.shape[1]);
    }
  }
  return sequence;
}

absl::StatusOr<Array> ParseSequence(absl::Span<const uint8_t> file,
                                    Ports inputs) {
  if (file.size() >= 2 && file[0] == 'P' && file[1] == 'K') {
    SM_ASSIGN_OR_RETURN(NamedArrays arrays, ParseNpz(file));
    return Interleave(std::move(arrays), inputs);
  }
  SM_ASSIGN_OR_RETURN(Array array, ParseNpy(file));
  return ToSteps(std::move(array), WidthOf(inputs));
}

Array ColumnsOf(const Array& sequence, const PortInfo& port) {
  const int64_t steps = sequence.shape[0];
  Array part{{steps, port.size}, std::vector<float>(steps * port.size)};
  for (int64_t step = 0; step < steps; ++step) {
    std::copy_n(&sequence.values[step * sequence.shape[1] + port.offset],
                port.size, &part.values[step * port.size]);
  }
  return part;
}

}  // namespace

absl::StatusOr<Array> ReadSequence(const std::string& path, Ports inputs) {
  SM_ASSIGN_OR_RETURN(const std::vector<uint8_t> file,
                      ReadFile(path, kMaxArrayBytes));
  return InContext(path, ParseSequence(file, inputs));
}

absl::StatusOr<Array> ToSequence(Arrays arrays, Ports inputs) {
  if (auto* array = std::get_if<Array>(&arrays))
    return ToSteps(std::move(*array), WidthOf(inputs));
  return Interleave(std::get<NamedArrays>(std::move(arrays)), inputs);
}

absl::Status CheckSequenceName(const std::string& path) {
  const std::string extension = ExtensionOf(path);
  if (extension.empty() || extension == ".npy" || extension == ".npz")
    return absl::OkStatus();
  return Invalid(path,
                 ": outputs are written only in NumPy's formats. End the name "
                 "with .npy or .npz");
}

absl::Status WriteSequence(const std::string& path, Ports outputs,
                           const Array& sequence) {
  if (ExtensionOf(path) != ".npz")
    return WriteFile(path, SerializeNpy(sequence));
  std::vector<std::pair<std::string, Array>> arrays;
  for (const PortInfo& port : outputs)
    arrays.emplace_back(port.name, ColumnsOf(sequence, port));
  SM_ASSIGN_OR_RETURN(const std::vector<uint8_t> file,
                      InContext(path, SerializeNpz(arrays)));
  return WriteFile(path, file);
}

}  // namespace sparse_matmul::internal
