// Recordings and BlockAdapter, for sparse_matmul/_audio.py.

#include <cstddef>
#include <memory>

#include "nanobind/nanobind.h"
#include "nanobind/stl/unique_ptr.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/block_adapter.h"
#include "tools/audio/recording.h"
#include "tools/python/bindings.h"
#include "tools/python/exclusive.h"
#include "tools/python/gil.h"
#include "tools/python/numpy_array.h"

namespace sparse_matmul::internal {
namespace {

namespace nb = nanobind;

using PyAdapter = Exclusive<BlockAdapter>;

nb::bytearray AsBytes(absl::Span<const float> values) {
  return nb::bytearray(values.data(), values.size() * sizeof(float));
}

// Goes a piece at a time, so that Ctrl-C can stop it.
absl::Status Feed(absl::Span<const float> samples, size_t channels,
                  Recording& recording) {
  constexpr size_t kFramesInAPiece = 1 << 16;
  WithoutGil released;
  for (size_t at = 0; at < samples.size(); at += kFramesInAPiece * channels) {
    SM_RETURN_IF_ERROR(
        recording.Push(samples.subspan(at, kFramesInAPiece * channels)));
    released.CheckSignals();
  }
  return recording.Finish();
}

// `audio` is [frames, channels].
nb::bytearray Process(const Model& model, nb::handle audio, int channels,
                      double sample_rate, int threads) {
  const bool gives_audio = GivesAudio(model);
  Recording recording = ValueOrRaise(Recording::Create(
      model, {threads}, sample_rate, channels,
      gives_audio ? Recording::Result::kAudio : Recording::Result::kSteps));
  RaiseIfError(Feed(RequirePlainArray(audio).values, channels, recording));
  return AsBytes(gives_audio ? recording.TakeAudio() : recording.TakeSteps());
}

// Returns whether all was finite.
bool ProcessBlock(PyAdapter& self, nb::handle x, nb::handle y) {
  const absl::Span<const float> input = RequirePlainArray(x).values;
  const absl::Span<float> output = RequireWritable(y);
  return self.Use([&](BlockAdapter& adapter) {
    return CallWithoutGil([&] { return adapter.Process(input, output); }) ==
           StepResult::kOk;
  });
}

}  // namespace

void BindAudio(nb::module_& module) {
  nb::class_<PyAdapter>(module, "BlockAdapter")
      .def("process", ProcessBlock)
      .def("last_step",
           [](PyAdapter& self) {
             return self.Use([](BlockAdapter& adapter) {
               return AsBytes(adapter.last_step());
             });
           })
      .def("latency",
           [](PyAdapter& self) {
             return self.Use(
                 [](BlockAdapter& adapter) { return adapter.latency(); });
           })
      .def("reset", [](PyAdapter& self) {
        self.Use([](BlockAdapter& adapter) { adapter.Reset(); });
      });
  module.def("new_adapter", [](const Model& model, int threads) {
    RaiseIfError(RateFor(model.inputs(), model.sample_rate(), 1).status());
    return std::make_unique<PyAdapter>(
        ValueOrRaise(CallWithoutGil(
            [&] { return BlockAdapter::Create(model, {threads}); })),
        "adapter");
  });
  module.def("gives_audio", GivesAudio);
  module.def("process", Process);
}

}  // namespace sparse_matmul::internal
