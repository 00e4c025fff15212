// Walks the layers of a Keras model, and calls the front end for each.

#ifndef TOOLS_IMPORT_KERAS_EVALUATOR_H_
#define TOOLS_IMPORT_KERAS_EVALUATOR_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/work.h"
#include "tools/import/keras/layers.h"

namespace sparse_matmul::internal::keras {

struct KerasModel {
  KerasLayer root;
  bool is_keras_3 = true;
  int64_t elements = 0;  // In all its weights.
};

// As `SourceModel::evaluate`, with the inputs in order.
absl::StatusOr<Tensors> Evaluate(const KerasModel& model, const Tensors& inputs,
                                 const std::vector<Source>& outputs,
                                 const importer::Context& context,
                                 importer::Work& work);

}  // namespace sparse_matmul::internal::keras

#endif  // TOOLS_IMPORT_KERAS_EVALUATOR_H_
