// Matrix products, most of them as sums of products over labelled axes.

#ifndef TOOLS_IMPORT_FRONT_LAYERS_PRODUCT_H_
#define TOOLS_IMPORT_FRONT_LAYERS_PRODUCT_H_

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"
#include "tools/import/front/weights.h"

namespace sparse_matmul::internal::importer {

// Multiplies along the last axis of `x`.
absl::StatusOr<Tensor> FullyConnected(const Context& context, const Tensor& x,
                                      const Weights& weights);

// As numpy.matmul.
absl::StatusOr<Tensor> MultiplyMatrices(const Context& context, const Tensor& a,
                                        const Tensor& b);

// As numpy.einsum, for one or two inputs.
absl::StatusOr<Tensor> Einsum(const Context& context, const std::string& text,
                              const LayerInputs& inputs);

// A tensor with one character for each axis.
struct Labelled {
  // It has the axis, and is not broadcast along it.
  bool Spans(char label) const {
    const size_t axis = labels.find(label);
    return axis != std::string::npos && tensor.FullShape()[axis] != 1;
  }

  Tensor tensor;
  std::string labels;
};

// Labels for leading axes, which line up from the right. None is a letter.
std::string BatchLabels(int count);

// Multiplies `x` by `w`, and sums over the labels that `result` lacks.
absl::StatusOr<Tensor> SumProducts(const Context& context, Labelled x,
                                   Labelled w, const std::string& result);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_LAYERS_PRODUCT_H_
