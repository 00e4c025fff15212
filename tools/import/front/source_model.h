// All that the front end needs to know of a file that holds a graph. A reader
// fills it in, and hands it to `ConvertSource`.

#ifndef TOOLS_IMPORT_FRONT_SOURCE_MODEL_H_
#define TOOLS_IMPORT_FRONT_SOURCE_MODEL_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"
#include "tools/import/front/work.h"

namespace sparse_matmul::internal::importer {

struct SourceAxis {
  std::optional<int64_t> size;  // None if it is dynamic.
  std::string name;
};

// An input, as the file declares it.
struct SourceInput {
  std::string name;
  std::optional<std::vector<SourceAxis>> axes;  // None if the rank is unknown.
  bool holds_floats = true;
  IntegerType integer_type;               // If it does not.
  const Tensor* default_value = nullptr;  // If the file stores one.
  // It does not hold floats, and only chooses a branch or gives a length.
  bool is_setting = false;
  bool holds_numbers = true;  // Not text, complex numbers or a list.
};

// What a file shows that its graph no longer does. Any of it may be left empty.
struct SourceHints {
  // The tensors that are a recurrent layer's final state, at most reshaped.
  std::set<std::string> final_states;
  // The nodes that the file computes in float64, by the names given to the
  // Emitter, and the inputs that are not float64.
  std::set<std::string> float64_nodes;
  std::set<std::string> narrow_inputs;
  // Every stored tensor is an input too, so that says nothing about any.
  bool lists_weights_as_inputs = false;
};

struct SourceModel {
  // Runs each layer through `RunLayer`, and returns the outputs. A layer that
  // cannot be run goes to `AddRefusal`, and the walk goes on in search of more.
  // It fails if there are any, or if it needs an input that is not given. It
  // adds what it does to `work`, and stops once that fails `CheckWork`.
  using Evaluator = std::function<absl::StatusOr<std::vector<Tensor>>(
      const std::map<std::string, Tensor>& inputs, const Context& context,
      Work& work)>;

  std::vector<SourceInput> inputs;
  std::vector<std::string> outputs;
  Evaluator evaluate;  // It is called once for each choice of time axis.
  // The same model with only these outputs, which skips what they do not need.
  std::function<SourceModel(const std::vector<std::string>&)> with_outputs;
  int64_t stored_elements = 0;  // In all the file's tensors.
  // It has a layer that could run along time, such as a convolution.
  bool may_have_memory = false;
  SourceHints hints;
};

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_SOURCE_MODEL_H_
