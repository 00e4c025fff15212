// The activation functions, which are both operators of their own and options
// of the recurrent ones.

#ifndef TOOLS_IMPORT_ONNX_ACTIVATIONS_H_
#define TOOLS_IMPORT_ONNX_ACTIVATIONS_H_

#include <optional>
#include <string>

#include "tools/import/onnx/emitter.h"
#include "tools/import/onnx/tensor.h"

namespace sparse_matmul::internal::onnx_import {

struct Activation {
  const char* name;
  // The attributes that its operator gives the parameters in. Null for those
  // that it does not have.
  const char* alpha_name;
  const char* beta_name;
  float alpha;
  float beta;
  Elements (*function)(Emitter&, const Elements& x, float alpha, float beta);

  Elements operator()(Emitter& emitter, const Elements& x) const {
    return function(emitter, x, alpha, beta);
  }
};

// The function of that name, in any case, with its default parameters.
std::optional<Activation> FindActivation(const std::string& name);

// A bound that is infinite or NaN limits nothing.
Elements Clip(Emitter& emitter, const Elements& x, double low, double high);

}  // namespace sparse_matmul::internal::onnx_import

#endif  // TOOLS_IMPORT_ONNX_ACTIVATIONS_H_
