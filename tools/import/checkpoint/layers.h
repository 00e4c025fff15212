// A checkpoint's layers, in one layout whichever framework saved them.

#ifndef TOOLS_IMPORT_CHECKPOINT_LAYERS_H_
#define TOOLS_IMPORT_CHECKPOINT_LAYERS_H_

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tools/import/checkpoint/layer_spec.h"

namespace sparse_matmul::internal {

// output = weights * input + bias.
struct Dense {
  int rows() const { return static_cast<int>(bias.size()); }
  int cols() const { return static_cast<int>(weights.size() / bias.size()); }

  std::vector<float> weights;  // Row-major, and never empty.
  std::vector<float> bias;
};

// Gates are in PyTorch's order: i, f, g, o for an LSTM and r, z, n for a GRU.
struct Recurrent {
  LayerKind kind = LayerKind::kLstm;  // Never the undecided kGru.
  Dense input;
  Dense state;
  std::optional<Dense> projection;      // Of an LSTM's hidden state.
  std::vector<Activation> activations;  // As in `LayerSpec`.
};

// output[i] = scale[i] * input[i] + shift[i]. It is all that a batch norm does
// once training is over, and the last part of a layer norm.
struct Affine {
  std::vector<float> scale;
  std::vector<float> shift;
};

// Gives a vector a mean of zero and a variance of one, or else only a mean
// square of one.
struct Standardize {
  float epsilon = 0;
  bool centers = true;
};

// One for all the values, or one for each.
struct Slopes {
  std::vector<float> values;
};

struct Layer {
  // Zero for a layer that takes any size, and gives the same.
  int inputs = 0;
  int outputs = 0;
  std::string name;
  std::variant<Dense, Recurrent, Affine, Standardize, Slopes, Activation>
      operation;
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_CHECKPOINT_LAYERS_H_
