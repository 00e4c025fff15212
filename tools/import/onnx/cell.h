// One step of ONNX's RNN, GRU or LSTM.

#ifndef TOOLS_IMPORT_ONNX_CELL_H_
#define TOOLS_IMPORT_ONNX_CELL_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/import/onnx/activations.h"
#include "tools/import/onnx/call.h"
#include "tools/import/onnx/emitter.h"

namespace sparse_matmul::internal::onnx_import {

// The activations of a recurrent node, with their parameters.
absl::StatusOr<std::vector<Activation>> ReadActivations(const FileNode& node);

class Cell {
 public:
  // Each is [batch, size]. Only an LSTM has the second.
  struct Memory {
    Elements hidden;
    Elements cell;
  };

  // Reads the weights of a node whose input vectors have `features` elements.
  static absl::StatusOr<Cell> Read(const Call& call, int64_t features);

  int64_t size() const { return size_; }
  bool is_lstm() const { return kind_ == Kind::kLstm; }

  // The input's share of the gates, for any number of input vectors.
  absl::StatusOr<Elements> Project(const Elements& x) const;

  // Advances a batch, given the projections of its inputs.
  absl::StatusOr<Memory> Step(const Elements& x, const Memory& memory) const;

 private:
  enum class Kind { kRnn, kGruResetBefore, kGruResetAfter, kLstm };

  explicit Cell(Emitter& emitter) : emitter_(&emitter) {}

  // One gate's part of each of a batch of vectors that hold `gates` gates.
  Elements Gate(const Elements& terms, int gate, int gates) const;
  Elements Activate(int activation, const Elements& x) const;

  Memory FusedStep(const Elements& x, const Elements& h,
                   const Memory& memory) const;
  absl::StatusOr<Memory> GruStep(const Elements& x, const Elements& h,
                                 const Elements& state) const;
  Memory LstmStep(const Elements& terms, const Elements& cell) const;

  Emitter* emitter_;
  Kind kind_ = Kind::kRnn;
  int64_t size_ = 0;
  // Gates are in the order of GruCell and LstmCell.
  Weights input_;
  Weights recurrent_;
  Weights candidate_;  // The last gate of a GRU that resets before its product.
  Elements peepholes_;
  std::vector<Activation> activations_;
  std::optional<double> clip_;
  bool couples_gates_ = false;
  bool fused_ = false;  // It is exactly a GruCell or LstmCell.
};

}  // namespace sparse_matmul::internal::onnx_import

#endif  // TOOLS_IMPORT_ONNX_CELL_H_
