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
#include "tools/audio/audio_file.h"
#include "tools/audio/recording.h"
#include "tools/audio/resampler.h"
#include "tools/files/output_name.h"
#include "tools/files/write_file.h"
#include "tools/import/arrays/integers.h"
#include "tools/import/arrays/npy.h"
#include "tools/import/arrays/npz.h"

namespace sparse_matmul::internal {
namespace {

int WidthOf(Ports ports) {
  return ports.empty() ? 0 : ports.back().offset + ports.back().size;
}

// [steps, width] or [clips, steps, width], with each step's axes flattened.
absl::StatusOr<std::vector<int64_t>> ShapeInSteps(
    const std::vector<int64_t>& shape, int64_t width) {
  using Shape = std::vector<int64_t>;
  if (shape.empty()) {
    return Invalid(
        "input must be [steps, values] or [values], but the shape is []");
  }
  const auto values_from = [&](ptrdiff_t axis) {
    return std::accumulate(shape.begin() + axis, shape.end(), int64_t{1},
                           std::multiplies<>());
  };
  // One axis is one step, unless the model takes one value at a time.
  const bool has_steps = shape.size() > 1 || width == 1;
  const int64_t values = values_from(has_steps ? 1 : 0);
  if (values == width) return Shape{has_steps ? shape[0] : 1, width};
  // Samples in two axes are as likely to be channels as clips.
  if ((shape.size() > 2 || (shape.size() == 2 && shape[0] == 1)) &&
      values_from(2) == width)
    return Shape{shape[0], shape[1], width};
  return Invalid("the shape ", Bracketed(shape), " gives ", values,
                 " values a step, but the model takes ", width);
}

absl::StatusOr<Sequence> ToSteps(Array array, int64_t width) {
  SM_ASSIGN_OR_RETURN(const std::vector<int64_t> shape,
                      ShapeInSteps(array.shape, width));
  const auto steps = static_cast<int64_t>(array.values.size()) / width;
  Sequence sequence{{{steps, width}, std::move(array.values)}};
  sequence.has_clip_axis = shape.size() == 3 && steps > 0;
  for (int64_t clip = 1; sequence.has_clip_axis && clip < shape[0]; ++clip)
    sequence.clip_starts.push_back(clip * shape[1]);
  const std::vector<float>& values = sequence.steps.values;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values[i])) {
      return Invalid(NameStep(sequence, static_cast<int64_t>(i) / width),
                     ": value ", i % width, " is ", NonFiniteName(values[i]));
    }
  }
  return sequence;
}

absl::StatusOr<Sequence> ToSteps(StoredArray stored, int64_t width) {
  SM_ASSIGN_OR_RETURN(Array array, NumbersOf(std::move(stored)));
  return ToSteps(std::move(array), width);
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

absl::StatusOr<Sequence> Interleave(NamedArrays arrays, Ports ports) {
  // What np.savez calls an array that it is given no name for.
  const std::string unnamed = "arr_0";
  if (arrays.size() == 1 && arrays.count(unnamed) == 1)
    return ToSteps(std::move(arrays.at(unnamed)), WidthOf(ports));
  SM_RETURN_IF_ERROR(CheckNames(arrays, ports));
  std::vector<Sequence> parts;
  for (const PortInfo& port : ports) {
    const std::string what = Describe("array", port.name);
    const std::string first = Describe("array", ports[0].name);
    SM_ASSIGN_OR_RETURN(
        parts.emplace_back(),
        InContext(what, ToSteps(std::move(arrays.at(port.name)), port.size)));
    const Sequence& part = parts.back();
    if (part.steps.shape[0] != parts[0].steps.shape[0]) {
      return Invalid(what, " has ", part.steps.shape[0], " steps, but ", first,
                     " has ", parts[0].steps.shape[0]);
    }
    if (part.clip_starts != parts[0].clip_starts) {
      return Invalid(what, " has ", part.clip_starts.size(), " clip(s), but ",
                     first, " has ", parts[0].clip_starts.size());
    }
  }
  const int64_t steps = parts[0].steps.shape[0];
  Sequence sequence{{{steps, WidthOf(ports)}, {}},
                    parts[0].clip_starts,
                    parts[0].has_clip_axis};
  std::vector<float>& values = sequence.steps.values;
  values.reserve(steps * WidthOf(ports));
  for (int64_t step = 0; step < steps; ++step) {
    for (const Sequence& part : parts) {
      const float* row = &part.steps.values[step * part.steps.shape[1]];
      values.insert(values.end(), row, row + part.steps.shape[1]);
    }
  }
  return sequence;
}

bool IsZip(absl::Span<const uint8_t> file) {
  return file.size() >= 2 && file[0] == 'P' && file[1] == 'K';
}

absl::StatusOr<Sequence> ParseSequence(absl::Span<const uint8_t> file,
                                       Ports inputs) {
  if (IsZip(file)) {
    SM_ASSIGN_OR_RETURN(NamedArrays arrays, ParseNpz(file));
    return Interleave(std::move(arrays), inputs);
  }
  SM_ASSIGN_OR_RETURN(StoredArray array, ParseAnyNpy(file));
  return ToSteps(std::move(array), WidthOf(inputs));
}

// As it is saved, with `size` values from `offset` in each step.
Array ColumnsOf(const Sequence& sequence, int64_t offset, int64_t size) {
  const Array& whole = sequence.steps;
  const int64_t steps = whole.shape[0];
  Array part{{steps, size}, std::vector<float>(steps * size)};
  for (int64_t step = 0; step < steps; ++step) {
    std::copy_n(&whole.values[step * whole.shape[1] + offset], size,
                &part.values[step * size]);
  }
  const auto clips = static_cast<int64_t>(sequence.clip_starts.size());
  if (sequence.has_clip_axis) part.shape = {clips, steps / clips, size};
  return part;
}

// For a model that takes a hop of audio. Silence completes the last.
absl::StatusOr<Sequence> ParseSamples(absl::Span<const uint8_t> file, int hop) {
  if (file.empty() || file[0] != 0x93)
    return Invalid(
        "it is no array, and no audio that can be read. Save it as WAV");
  SM_ASSIGN_OR_RETURN(StoredArray stored, ParseAnyNpy(file));
  if (!stored.is_float())
    return Invalid("it has ", Describe("dtype", stored.dtype),
                   ", but samples must be floats with a full scale of 1");
  Array& samples = stored.array;
  if (samples.shape.size() == 1) {
    samples.shape = {(samples.shape[0] + hop - 1) / hop, hop};
    samples.values.resize(samples.shape[0] * hop);
  }
  return ToSteps(std::move(samples), hop);
}

absl::StatusOr<Sequence> ReadArrays(const std::string& path, Ports inputs,
                                    bool takes_audio) {
  SM_ASSIGN_OR_RETURN(const std::vector<uint8_t> file,
                      ReadFile(path, kMaxArrayBytes));
  return InContext(path, takes_audio && inputs.size() == 1 && !IsZip(file)
                             ? ParseSamples(file, inputs[0].size)
                             : ParseSequence(file, inputs));
}

// Silence completes the last hop.
absl::StatusOr<Sequence> ReadAudio(const std::string& path, Ports inputs,
                                   double sample_rate) {
  SM_ASSIGN_OR_RETURN(AudioReader reader, AudioReader::Open(path));
  const int channels = reader.format().channels;
  const double recorded = reader.format().sample_rate;
  SM_ASSIGN_OR_RETURN(const double rate,
                      InContext(path, RateFor(inputs, sample_rate, recorded)));
  std::vector<float> all;
  for (bool done = false; !done;) {
    SM_ASSIGN_OR_RETURN(const absl::Span<const float> block, reader.Read());
    done = block.empty();
    all.insert(all.end(), block.begin(), block.end());
    if (static_cast<double>(all.size() * sizeof(float)) *
            std::max(rate / recorded, 1.0) >
        kMaxArrayBytes)
      return Invalid(path, ": too long: the limit is ", kMaxArrayBytes,
                     " bytes of samples");
  }
  const int64_t hop = inputs[0].size;
  Sequence sequence{{{0, hop}, {}}, {}, /*has_clip_axis=*/channels > 1};
  std::vector<float>& values = sequence.steps.values;
  std::vector<float> own(all.size() / channels);
  for (int c = 0; c < channels; ++c) {
    for (size_t i = 0; i < own.size(); ++i) own[i] = all[i * channels + c];
    SM_ASSIGN_OR_RETURN(Resampler resampler,
                        InContext(path, Resampler::Create(recorded, rate)));
    SM_RETURN_IF_ERROR(resampler.Push(own, values));
    SM_RETURN_IF_ERROR(resampler.Finish(values));
    sequence.clip_starts.push_back(sequence.steps.shape[0]);
    sequence.steps.shape[0] =
        (static_cast<int64_t>(values.size()) + hop - 1) / hop;
    values.resize(sequence.steps.shape[0] * hop);
  }
  return sequence;
}

}  // namespace

std::string NameStep(const Sequence& sequence, int64_t step) {
  const std::vector<int64_t>& starts = sequence.clip_starts;
  if (starts.size() == 1) return absl::StrCat("step ", step);
  const auto start = std::upper_bound(starts.begin(), starts.end(), step) - 1;
  return absl::StrCat("clip ", start - starts.begin(), ", step ",
                      step - *start);
}

absl::StatusOr<Sequence> ReadSequence(absl::Span<const std::string> paths,
                                      Ports inputs, double sample_rate) {
  Sequence all{{{0, WidthOf(inputs)}, {}}, {}};
  for (const std::string& path : paths) {
    SM_ASSIGN_OR_RETURN(Sequence one,
                        IsAudioFile(path)
                            ? ReadAudio(path, inputs, sample_rate)
                            : ReadArrays(path, inputs, sample_rate != 0));
    if (paths.size() == 1) return one;
    std::vector<float>& values = all.steps.values;
    if (values.size() + one.steps.values.size() >
        kMaxArrayBytes / sizeof(float)) {
      return Invalid(
          path, ": with the files before it, it is too large: the limit is ",
          kMaxArrayBytes, " bytes");
    }
    for (const int64_t start : one.clip_starts)
      all.clip_starts.push_back(all.steps.shape[0] + start);
    all.steps.shape[0] += one.steps.shape[0];
    values.insert(values.end(), one.steps.values.begin(),
                  one.steps.values.end());
  }
  return all;
}

absl::StatusOr<Sequence> ToSequence(Arrays arrays, Ports inputs) {
  if (auto* array = std::get_if<Array>(&arrays))
    return ToSteps(std::move(*array), WidthOf(inputs));
  return Interleave(std::get<NamedArrays>(std::move(arrays)), inputs);
}

absl::Status CheckSequenceName(const std::string& path) {
  const std::string extension = ExtensionOf(path);
  if (extension.empty() || extension == ".npy" || extension == ".npz")
    return absl::OkStatus();
  return Invalid(path,
                 ": that format is not written. End the name with .npy or "
                 ".npz, or for audio with one such as .wav or .flac");
}

absl::Status WriteSequence(const std::string& path, Ports outputs,
                           const Sequence& sequence) {
  if (ExtensionOf(path) != ".npz")
    return WriteFile(
        path, SerializeNpy(ColumnsOf(sequence, 0, sequence.steps.shape[1])));
  std::vector<std::pair<std::string, Array>> arrays;
  for (const PortInfo& port : outputs)
    arrays.emplace_back(port.name, ColumnsOf(sequence, port.offset, port.size));
  SM_ASSIGN_OR_RETURN(const std::vector<uint8_t> file,
                      InContext(path, SerializeNpz(arrays)));
  return WriteFile(path, file);
}

}  // namespace sparse_matmul::internal
