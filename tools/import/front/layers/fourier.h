// Fourier transforms. The last axis of a tensor holds a real part, or a real
// and an imaginary one.

#ifndef TOOLS_IMPORT_FRONT_LAYERS_FOURIER_H_
#define TOOLS_IMPORT_FRONT_LAYERS_FOURIER_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

struct FourierOptions {
  std::optional<int64_t> length;  // The input is cut or padded to suit it.
  bool inverse = false;
  // The signal is real, and its spectrum has only the bins up to the middle.
  bool one_sided = false;
};

// As NumPy's fft, ifft, rfft and irfft.
absl::StatusOr<Tensor> Fourier(const Context& context, const Tensor& x,
                               int axis, const FourierOptions& options);

struct StftOptions {
  int64_t length = 0;  // Of a frame.
  int64_t hop = 0;
  const Tensor* window = nullptr;
  bool one_sided = true;
};

// From [batch, samples, parts] to [batch, frames, bins, 2].
absl::StatusOr<Tensor> ShortTimeFourier(Context& context, Tensor x,
                                        const StftOptions& options);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_LAYERS_FOURIER_H_
