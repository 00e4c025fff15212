#include "tools/import/checkpoint/read_recurrent.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/arrays/array.h"
#include "tools/import/checkpoint/read_parameters.h"

namespace sparse_matmul::internal {
namespace {

int CountGates(LayerKind kind) {
  if (kind == LayerKind::kLstm) return 4;
  return kind == LayerKind::kRnnTanh || kind == LayerKind::kRnnRelu ? 1 : 3;
}

absl::Status CheckSizes(const Recurrent& layer) {
  const int rows = layer.state.rows();
  const int units = layer.projection.has_value() ? layer.projection->cols()
                                                 : layer.state.cols();
  const int gates = CountGates(layer.kind);
  if (rows != gates * units) {
    return absl::FailedPreconditionError(
        absl::StrCat("its recurrent matrix has ", rows, " outputs for ", units,
                     " units, instead of ", gates * units,
                     ". An lstm has 4 for each unit, a gru 3 and an rnn 1"));
  }
  if (layer.input.rows() != rows) {
    return Invalid("its input matrix has ", layer.input.rows(),
                   " outputs, but its recurrent matrix has ", rows);
  }
  if (layer.projection.has_value() &&
      layer.projection->rows() != layer.state.cols()) {
    return Invalid("its projection has ", layer.projection->rows(),
                   " outputs, but its recurrent matrix takes ",
                   layer.state.cols());
  }
  return absl::OkStatus();
}

// `suffix` is like "_l0" for nn.LSTM, and empty for nn.LSTMCell.
absl::StatusOr<Recurrent> ReadPyTorchLayer(LayerKind kind,
                                           const std::string& prefix,
                                           const std::string& suffix,
                                           TensorIndex& tensors) {
  const auto name = [&](const char* leaf) {
    return JoinName(prefix, leaf + suffix);
  };
  Recurrent layer;
  layer.kind = kind == LayerKind::kGru ? LayerKind::kGruResetAfter : kind;
  SM_ASSIGN_OR_RETURN(layer.input,
                      ReadDense(tensors, name("weight_ih"), name("bias_ih"),
                                Framework::kPyTorch));
  SM_ASSIGN_OR_RETURN(layer.state,
                      ReadDense(tensors, name("weight_hh"), name("bias_hh"),
                                Framework::kPyTorch));
  if (kind == LayerKind::kLstm && tensors.Has(name("weight_hr"))) {
    SM_ASSIGN_OR_RETURN(layer.projection, ReadMatrix(tensors, name("weight_hr"),
                                                     Framework::kPyTorch));
  }
  SM_RETURN_IF_ERROR(CheckSizes(layer));
  return layer;
}

// "_l0", "_l1" and so on for a stack, "" for a cell, or none.
std::vector<std::string> PyTorchSuffixes(const std::string& prefix,
                                         const TensorIndex& tensors) {
  const auto has = [&](const std::string& suffix) {
    return tensors.Has(JoinName(prefix, "weight_ih" + suffix)) ||
           tensors.Has(JoinName(prefix, "weight_hh" + suffix));
  };
  std::vector<std::string> suffixes;
  while (has(absl::StrCat("_l", suffixes.size()))) {
    suffixes.push_back(absl::StrCat("_l", suffixes.size()));
  }
  if (suffixes.empty() && has("")) suffixes.emplace_back();
  return suffixes;
}

// Turns Keras's z, r, h into r, z, n.
void SwapFirstTwoGates(Dense& dense) {
  for (std::vector<float>* values : {&dense.weights, &dense.bias}) {
    float* const z = values->data();
    float* const r = z + values->size() / 3;
    std::swap_ranges(z, r, r);
  }
}

// Only the shape of its bias says where a Keras GRU resets: two rows are the
// input's and the state's, and mean after the product.
absl::Status ReadKerasGruBias(const std::string& name, TensorIndex& tensors,
                              Recurrent& layer) {
  if (!tensors.Has(name)) {
    if (layer.kind != LayerKind::kGru) return absl::OkStatus();
    return Invalid(
        "a Keras GRU without a bias does not show where it resets. Write "
        "gru_reset_after, which is Keras's default, or gru_reset_before");
  }
  SM_ASSIGN_OR_RETURN(const Array bias, tensors.Take(name));
  const int64_t rows = layer.input.rows();
  const bool after = bias.shape == std::vector<int64_t>{2, rows};
  const bool before = bias.shape == std::vector<int64_t>{rows};
  const LayerKind kind =
      after ? LayerKind::kGruResetAfter : LayerKind::kGruResetBefore;
  if (!(after || before) ||
      (layer.kind != LayerKind::kGru && layer.kind != kind)) {
    return Invalid(Describe("tensor", name), " has shape ",
                   Bracketed(bias.shape), ", but gru_reset_after needs ",
                   Bracketed({2, rows}), " and gru_reset_before ",
                   Bracketed({rows}));
  }
  layer.kind = kind;
  std::copy_n(bias.values.begin(), rows, layer.input.bias.begin());
  std::copy(bias.values.begin() + rows, bias.values.end(),
            layer.state.bias.begin());
  return absl::OkStatus();
}

absl::StatusOr<Recurrent> ReadKerasLayer(LayerKind kind,
                                         const std::string& prefix,
                                         TensorIndex& tensors) {
  Recurrent layer;
  layer.kind = kind;
  SM_ASSIGN_OR_RETURN(
      layer.input,
      ReadMatrix(tensors, JoinName(prefix, "kernel"), Framework::kKeras));
  SM_ASSIGN_OR_RETURN(layer.state,
                      ReadMatrix(tensors, JoinName(prefix, "recurrent_kernel"),
                                 Framework::kKeras));
  SM_RETURN_IF_ERROR(CheckSizes(layer));
  const std::string bias = JoinName(prefix, "bias");
  if (CountGates(kind) == 3) {
    SM_RETURN_IF_ERROR(ReadKerasGruBias(bias, tensors, layer));
    SwapFirstTwoGates(layer.input);
    SwapFirstTwoGates(layer.state);
  } else {
    SM_ASSIGN_OR_RETURN(layer.input.bias,
                        ReadVector(tensors, bias, layer.input.rows()));
  }
  return layer;
}

// Keras keeps a layer's tensors under its name, or one level down in its cell,
// as in "lstm/lstm_cell_3/kernel".
std::string FindKerasCell(const std::string& prefix,
                          const TensorIndex& tensors) {
  if (tensors.Has(JoinName(prefix, "kernel"))) return prefix;
  std::vector<std::string> cells;
  for (const std::string& name : tensors.NamesUnder(prefix)) {
    const std::string child = name.substr(0, name.find('.'));
    if (absl::StrContains(child, "cell") && name == JoinName(child, "kernel")) {
      cells.push_back(JoinName(prefix, child));
    }
  }
  return cells.size() == 1 ? cells[0] : prefix;
}

absl::Status CheckOneDirection(const std::string& prefix,
                               const TensorIndex& tensors) {
  const std::string reverse = JoinName(prefix, "weight_ih_l0_reverse");
  bool backward =
      tensors.Has(reverse) || absl::StrContains("." + prefix, ".backward_");
  for (const std::string& name : tensors.NamesUnder(prefix)) {
    backward = backward || absl::StartsWith(name, "backward_");
  }
  if (!backward) return absl::OkStatus();
  return Invalid(
      "it is bidirectional: its \"_reverse\" or \"backward_\" tensors "
      "need future steps, which a stream does not have");
}

}  // namespace

absl::StatusOr<std::vector<Recurrent>> ReadRecurrent(LayerKind kind,
                                                     const std::string& prefix,
                                                     TensorIndex& tensors) {
  SM_RETURN_IF_ERROR(CheckOneDirection(prefix, tensors));
  std::vector<Recurrent> stack;
  std::vector<std::string> biases;
  std::vector<std::string> projections;
  for (const std::string& suffix : PyTorchSuffixes(prefix, tensors)) {
    biases.push_back(JoinName(prefix, "bias_ih" + suffix));
    biases.push_back(JoinName(prefix, "bias_hh" + suffix));
    projections.push_back(JoinName(prefix, "weight_hr" + suffix));
    SM_ASSIGN_OR_RETURN(stack.emplace_back(),
                        ReadPyTorchLayer(kind, prefix, suffix, tensors));
  }
  SM_RETURN_IF_ERROR(CheckAllOrNone(tensors, biases));
  SM_RETURN_IF_ERROR(CheckAllOrNone(tensors, projections));
  if (!stack.empty()) return stack;

  const std::string cell = FindKerasCell(prefix, tensors);
  if (!tensors.Has(JoinName(cell, "kernel"))) {
    return NeitherFound(JoinName(prefix, "weight_ih_l0"),
                        JoinName(prefix, "kernel"));
  }
  SM_ASSIGN_OR_RETURN(stack.emplace_back(),
                      ReadKerasLayer(kind, cell, tensors));
  return stack;
}

}  // namespace sparse_matmul::internal
