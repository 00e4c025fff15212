// The activation functions, which are both layers of their own and options
// of the recurrent ones.

#ifndef TOOLS_IMPORT_FRONT_LAYERS_ACTIVATIONS_H_
#define TOOLS_IMPORT_FRONT_LAYERS_ACTIVATIONS_H_

#include <optional>
#include <string>

#include "tools/import/front/emitter.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

struct Activation {
  const char* name;
  // What its parameters are called. Null for those that it does not have.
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

// The same, for a name that is known to be listed.
Activation ActivationNamed(const std::string& name);

Elements Gelu(Emitter& emitter, const Elements& x);
Elements GeluByTanh(Emitter& emitter, const Elements& x);  // Its approximation.

// A bound that is infinite or NaN limits nothing.
Elements Clip(Emitter& emitter, const Elements& x, double low, double high);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_LAYERS_ACTIVATIONS_H_
