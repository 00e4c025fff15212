// Model, Stream and StreamBatch, for sparse_matmul/_model.py and _streams.py.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "nanobind/nanobind.h"
#include "nanobind/stl/optional.h"
#include "nanobind/stl/unique_ptr.h"
#include "sparse_matmul/model.h"
#include "tools/python/bindings.h"
#include "tools/python/exclusive.h"
#include "tools/python/gil.h"
#include "tools/python/numpy_array.h"

namespace nb = nanobind;

namespace sparse_matmul::internal {
namespace {

struct PyStream : Exclusive<Stream> {
  PyStream(Stream stream, const Model& model)
      : Exclusive(std::move(stream)),
        input_size(model.input_size()),
        output_size(model.output_size()) {}

  const size_t input_size;
  const size_t output_size;
};

using PyBatch = Exclusive<StreamBatch>;

// Python has checked the sizes, and words the error for what is not finite.
bool IsFinite(StepResult result) {
  if (result == StepResult::kWrongSize)
    throw nb::value_error("an array has the wrong size");
  return result == StepResult::kOk;
}

// The same for a step, which its device may have failed.
template <typename Runner>
bool IsFinite(StepResult result, const Runner& runner) {
  if (result == StepResult::kDeviceError)
    throw std::runtime_error(std::string(runner.device_status().message()));
  return IsFinite(result);
}

bool Overlap(absl::Span<const float> a, absl::Span<const float> b) {
  return std::less<>()(a.begin(), b.end()) && std::less<>()(b.begin(), a.end());
}

Model Load(const nb::bytes& path) {
  const std::string name = FromBytes(path);
  return ValueOrRaise(CallWithoutGil([&] { return Model::Load(name); }));
}

Model LoadFromMemory(const nb::bytes& file) {
  const absl::Span<const uint8_t> bytes(
      static_cast<const uint8_t*>(file.data()), file.size());
  return ValueOrRaise(
      CallWithoutGil([&] { return Model::LoadFromMemory(bytes); }));
}

nb::list ListPorts(absl::Span<const PortInfo> ports) {
  nb::list list;
  for (const PortInfo& port : ports)
    list.append(nb::make_tuple(ToBytes(port.name), port.size, port.offset));
  return list;
}

nb::list ListMetadata(const Model& model) {
  nb::list list;
  for (const auto& [key, text, number] : model.metadata())
    list.append(nb::make_tuple(ToBytes(key), ToBytes(text), number));
  return list;
}

// Returns `create(options)`. A device that is missing or fails is a
// RuntimeError.
template <typename Create>
auto Start(int threads, bool exact_threads, bool cuda, Create create) {
  const StreamOptions options{threads, exact_threads, nullptr,
                              cuda ? Device::kCuda : Device::kCpu};
  auto runner = CallWithoutGil([&] { return create(options); });
  if (cuda && !runner.ok() && !absl::IsInvalidArgument(runner.status()))
    throw std::runtime_error(std::string(runner.status().message()));
  return ValueOrRaise(std::move(runner));
}

std::unique_ptr<PyStream> NewStream(const Model& model, int threads,
                                    bool exact_threads, bool cuda) {
  return std::make_unique<PyStream>(
      Start(threads, exact_threads, cuda,
            [&](const auto& options) { return model.NewStream(options); }),
      model);
}

std::unique_ptr<PyBatch> NewBatch(const Model& model, int streams, int threads,
                                  bool exact_threads, bool cuda) {
  return std::make_unique<PyBatch>(Start(
      threads, exact_threads, cuda,
      [&](const auto& options) { return model.NewBatch(streams, options); }));
}

// The fast path, which Python tries before it has looked at either argument.
// Returns whether the step was finite, or nothing if it did not run.
std::optional<bool> TryStep(PyStream& self, nb::handle x, nb::handle y) {
  const std::optional<PlainArray> output = AsPlainArray(y);
  if (!output.has_value() || !output->writable || output->shape.size() != 1 ||
      output->values.size() != self.output_size) {
    return std::nullopt;
  }
  std::vector<float> copy;
  absl::Span<const float> input;
  if (const std::optional<PlainArray> plain = AsPlainArray(x)) {
    input = plain->values;
  } else {
    input = copy = CopyVector(x, self.input_size);
  }
  if (input.size() != self.input_size || Overlap(input, output->values))
    return std::nullopt;
  return self.Use([&](Stream& stream) {
    const WithoutGil released;
    return IsFinite(stream.Step(input, output->values), stream);
  });
}

// Goes a piece at a time, so that Ctrl-C can stop it.
bool Run(PyStream& self, nb::handle x, nb::handle y) {
  using Clock = std::chrono::steady_clock;
  constexpr size_t kStepsInAPiece = 64;
  // Long beside the 5 ms that a busy interpreter takes to hand its lock over.
  constexpr std::chrono::milliseconds kSignalPeriod(100);
  absl::Span<const float> inputs = RequirePlainArray(x).values;
  absl::Span<float> outputs = RequireWritable(y);
  return self.Use([&](Stream& stream) {
    WithoutGil released;
    bool finite = true;
    Clock::time_point checked = Clock::now();
    while (!inputs.empty()) {
      const auto from = inputs.subspan(0, kStepsInAPiece * self.input_size);
      const auto to = outputs.subspan(0, kStepsInAPiece * self.output_size);
      finite &= IsFinite(stream.Run(from, to), stream);
      inputs.remove_prefix(from.size());
      outputs.remove_prefix(to.size());
      if (Clock::now() - checked > kSignalPeriod) {
        released.CheckSignals();
        checked = Clock::now();
      }
    }
    return finite;
  });
}

// Returns the streams that were not finite.
nb::list StepBatch(PyBatch& self, nb::handle x, nb::handle y) {
  const absl::Span<const float> inputs = RequirePlainArray(x).values;
  const absl::Span<float> outputs = RequireWritable(y);
  return self.Use([&](StreamBatch& batch) {
    nb::list failed;
    const StepResult result =
        CallWithoutGil([&] { return batch.Step(inputs, outputs); });
    if (IsFinite(result, batch)) return failed;
    for (int i = 0; i < batch.streams(); ++i) {
      if (!IsFinite(batch.LastResult(i))) failed.append(i);
    }
    return failed;
  });
}

// `index` is a stream of a batch, and is absent for a lone stream.
template <typename Self, typename... Index>
bool SaveState(Self& self, nb::handle state, Index... index) {
  return self.Use([&](auto& runner) {
    return IsFinite(runner.SaveState(index..., RequireWritable(state)));
  });
}

template <typename Self, typename... Index>
bool RestoreState(Self& self, nb::handle state, Index... index) {
  return self.Use([&](auto& runner) {
    return IsFinite(
        runner.RestoreState(index..., RequirePlainArray(state).values));
  });
}

}  // namespace

void BindModel(nb::module_& module) {
  nb::class_<PyStream>(module, "Stream")
      .def_prop_ro("threads", &PyStream::threads)
      .def("try_step", TryStep, nb::arg().none(), nb::arg())
      .def("run", Run)
      .def("reset",
           [](PyStream& self) {
             self.Use([](Stream& stream) { stream.Reset(); });
           })
      .def("save_state", SaveState<PyStream>)
      .def("restore_state", RestoreState<PyStream>);

  nb::class_<PyBatch>(module, "StreamBatch")
      .def_prop_ro("threads", &PyBatch::threads)
      .def("step", StepBatch)
      .def(
          "reset",
          [](PyBatch& self, int index) {
            self.Use([&](StreamBatch& batch) { IsFinite(batch.Reset(index)); });
          })
      .def("save_state", SaveState<PyBatch, int>)
      .def("restore_state", RestoreState<PyBatch, int>);

  nb::class_<Model>(module, "Model")
      .def_prop_ro("inputs",
                   [](const Model& self) { return ListPorts(self.inputs()); })
      .def_prop_ro("outputs",
                   [](const Model& self) { return ListPorts(self.outputs()); })
      .def_prop_ro("state_size", &Model::state_size)
      .def_prop_ro("latency", &Model::latency)
      .def_prop_ro("sample_rate", &Model::sample_rate)
      .def_prop_ro("metadata", ListMetadata)
      .def("new_stream", NewStream)
      .def("new_batch", NewBatch);

  module.def("load", Load);
  module.def("load_from_memory", LoadFromMemory);
}

}  // namespace sparse_matmul::internal
