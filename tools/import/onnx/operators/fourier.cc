// DFT, STFT and their windows.

#include "tools/import/front/layers/fourier.h"

#include <cstdint>
#include <utility>
#include <vector>

#include "numerics/fft.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/onnx/operators.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

absl::Status RunDft(Call& call) {
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(const double given,
                      call.Number("axis", 2, call.opset < 20 ? 1 : -2));
  SM_ASSIGN_OR_RETURN(const int axis, ResolveAxis(ToInteger(given), x.rank()));
  FourierOptions options;
  SM_ASSIGN_OR_RETURN(const double length, call.Number("dft_length", 1, 0));
  if (call.has(1)) options.length = ToInteger(length);
  options.inverse = call.node.Integer("inverse", 0) != 0;
  options.one_sided = call.node.Integer("onesided", 0) != 0;
  return call.Yield(Fourier(call.context, x, axis, options));
}

absl::Status RunStft(Call& call) {
  Tensor x = call.input(0);
  // PyTorch leaves out the last axis of a real signal.
  if (x.rank() == 2) x.shape.push_back(1);
  const Tensor* window = call.optional(2);
  SM_ASSIGN_OR_RETURN(const double hop, call.Number("frame_step", 1, 0));
  SM_ASSIGN_OR_RETURN(
      const double length,
      call.Number("frame_length", 3,
                  window != nullptr ? static_cast<double>(window->size()) : 0));
  return call.Yield(ShortTimeFourier(call.context, x,
                                     {ToInteger(length), ToInteger(hop), window,
                                      call.node.Integer("onesided", 1) != 0}));
}

// A sum of cosines of none, one and two turns over the window.
absl::Status YieldWindow(Call& call, double mean, double first, double second) {
  SM_ASSIGN_OR_RETURN(const double given, call.Number("size", 0, 0));
  const int64_t size = ToInteger(given);
  const int64_t period =
      call.node.Integer("periodic", 1) != 0 ? size : size - 1;
  if (period < 1) return Invalid("its size is ", size);
  SM_RETURN_IF_ERROR(call.context.CheckSize({size}));
  Elements window(size);
  for (int64_t i = 0; i < size; ++i) {
    window[i] = Element::Number(mean - first * UnitRoot(i, period).real() +
                                second * UnitRoot(2 * i, period).real());
  }
  return call.Yield(Tensor({size}, std::move(window)));
}

absl::Status RunHann(Call& call) { return YieldWindow(call, 0.5, 0.5, 0); }
absl::Status RunHamming(Call& call) {
  return YieldWindow(call, 25.0 / 46, 21.0 / 46, 0);
}
absl::Status RunBlackman(Call& call) {
  return YieldWindow(call, 0.42, 0.5, 0.08);
}

}  // namespace

std::vector<Operator> FourierOperators() {
  constexpr const char* kWindow = "output_datatype periodic";
  return {
      {"DFT", RunDft, 1, 3, "axis inverse onesided"},
      {"STFT", RunStft, 2, 4, "onesided"},
      {"HannWindow", RunHann, 1, 1, kWindow, Operator::kSetsType},
      {"HammingWindow", RunHamming, 1, 1, kWindow, Operator::kSetsType},
      {"BlackmanWindow", RunBlackman, 1, 1, kWindow, Operator::kSetsType},
  };
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
