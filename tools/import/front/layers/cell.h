// One step of an RNN, a GRU or an LSTM.

#ifndef TOOLS_IMPORT_FRONT_LAYERS_CELL_H_
#define TOOLS_IMPORT_FRONT_LAYERS_CELL_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/import/front/emitter.h"
#include "tools/import/front/layers/activations.h"
#include "tools/import/front/tensor.h"
#include "tools/import/front/weights.h"

namespace sparse_matmul::internal::importer {

enum class CellKind { kRnn, kGruResetBefore, kGruResetAfter, kLstm };

int CountGates(CellKind kind);

// For the gates, the candidate and then an LSTM's output. An RNN has just one.
std::vector<Activation> UsualActivations(CellKind kind);

// What is added to the layer's name to name its matrices and states.
struct CellNames {
  const char* input = ".input";
  const char* recurrent = ".recurrent";
  const char* candidate = ".candidate";
  const char* projection = ".projection";
  const char* hidden = ".hidden";
  const char* cell = ".cell";
};

struct CellOptions {
  CellKind kind = CellKind::kRnn;
  // Each has the rows of every gate, in the order of GruCell and LstmCell.
  Weights input;
  Weights recurrent;
  std::vector<Activation> activations;  // Empty for the usual ones.
  std::optional<double> clip;           // Of what goes into the gates.

  // For a GRU that is not a GruCell: its two gates share their nodes, which is
  // faster and gives the same numbers.
  bool joins_gates = false;

  // These are for an LSTM.
  std::optional<Weights> projection;  // Of its hidden state.
  Elements peepholes;                 // Empty, or in the order i, o, f.
  bool couples_gates = false;  // The forget gate is one minus the input gate.
  // What its input's share of the gates, its cell and its result are kept in.
  Interval input_range;
  Interval cell_range;
  Interval hidden_range;

  CellNames names;
};

class Cell {
 public:
  // Each has a vector for each member of a batch. Only an LSTM has the second.
  struct Memory {
    Elements hidden;
    Elements cell;
  };

  // The sizes in `options` fit together.
  Cell(Emitter& emitter, CellOptions options);

  int64_t size() const { return size_; }  // Of one gate.
  // It differs from that only if there is a projection.
  int64_t hidden_size() const { return options_.recurrent.cols; }
  bool is_lstm() const { return options_.kind == CellKind::kLstm; }
  const CellNames& names() const { return options_.names; }

  // The input's share of the gates, for any number of input vectors.
  absl::StatusOr<Elements> MultiplyInput(const Elements& x) const;

  // Advances a batch, given its inputs' share of the gates.
  absl::StatusOr<Memory> Step(const Elements& x, const Memory& memory) const;

  // Whether `Run` takes this many steps of this batch in one operation.
  bool Scans(int64_t steps, int64_t batch) const;

  // Advances `memory` by as many steps as `x` has shares for, and returns every
  // hidden state.
  absl::StatusOr<Elements> Run(const Elements& x, Memory& memory) const;

 private:
  // The part that `count` gates have, from `gate` on, of each of a batch of
  // vectors that hold `gates` gates.
  Elements Gate(const Elements& terms, int gate, int gates,
                int count = 1) const;
  Elements Activate(int activation, const Elements& x) const;

  Memory FusedStep(const Elements& x, const Elements& h,
                   const Memory& memory) const;
  absl::StatusOr<Memory> GruStep(const Elements& x, const Elements& h,
                                 const Elements& state) const;
  Memory LstmStep(const Elements& terms, const Elements& cell) const;

  Emitter* emitter_;
  CellOptions options_;
  int64_t size_;
  // The last gate of a GRU that resets before its product, which is then not in
  // `options_.recurrent`.
  Weights candidate_;
  bool fused_ = false;  // It is exactly a GruCell or LstmCell.
};

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_LAYERS_CELL_H_
