#include "tools/import/onnx/cell.h"

#include <cstddef>
#include <string>
#include <utility>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

constexpr BinaryFunction kAdd = BinaryFunction::kAdd;
constexpr BinaryFunction kSubtract = BinaryFunction::kSubtract;
constexpr BinaryFunction kMultiply = BinaryFunction::kMultiply;

// Positions among the node's inputs.
constexpr size_t kInputWeights = 1;
constexpr size_t kRecurrentWeights = 2;
constexpr size_t kBiases = 3;
constexpr size_t kPeepholes = 7;

std::vector<std::string> DefaultActivations(const FileNode& node) {
  if (node.type == "LSTM") return {"Sigmoid", "Tanh", "Tanh"};
  if (node.type == "GRU") return {"Sigmoid", "Tanh"};
  return {"Tanh"};
}

// Where ONNX, whose orders are z,r,n and i,o,f,g, has each of our gates.
std::vector<int64_t> GateOrder(const FileNode& node) {
  if (node.type == "LSTM") return {0, 2, 3, 1};
  if (node.type == "GRU") return {1, 0, 2};
  return {0};
}

// The given gates of input `i`, with their biases, which start at gate
// `first_bias` of all that the node has.
Weights ReadGates(const Call& call, size_t i, const std::vector<int64_t>& gates,
                  int64_t size, int64_t first_bias) {
  const int64_t cols = call.input(i).shape[2];
  std::vector<int64_t> rows;
  std::vector<int64_t> biases;
  for (const int64_t gate : gates) {
    rows.push_back(gate * size * cols);
    biases.push_back((first_bias + gate) * size);
  }
  Weights weights{
      1,
      static_cast<int64_t>(gates.size()) * size,
      cols,
      Floats(Pick(call.input(i).elements(), {rows, Steps(size * cols, 1)})),
      {}};
  if (call.has(kBiases)) {
    weights.bias =
        Floats(Pick(call.input(kBiases).elements(), {biases, Steps(size, 1)}));
  }
  return weights;
}

absl::Status CheckWeights(const Call& call, size_t i, const Shape& shape) {
  SM_RETURN_IF_ERROR(call.RequireConstant(i));
  if (!call.has(i) || (call.input(i).shape == shape && Count(shape) > 0)) {
    return absl::OkStatus();
  }
  return Invalid("its ", Describe("input", call.node.inputs[i]), " has shape ",
                 ShapeName(call.input(i).shape), " instead of ",
                 ShapeName(shape));
}

}  // namespace

absl::StatusOr<std::vector<Activation>> ReadActivations(const FileNode& node) {
  const std::vector<std::string> defaults = DefaultActivations(node);
  std::vector<std::string> names = node.Get("activations").strings;
  // RNN's default is a list for two directions, and some writers spell it out.
  if (names.empty() ||
      (node.type == "RNN" && names == std::vector<std::string>(2, "Tanh"))) {
    names = defaults;
  }
  if (names.size() != defaults.size()) {
    return Invalid("it has ", names.size(), " activations instead of ",
                   defaults.size());
  }
  // Each parameter goes to the next activation that takes one.
  const auto take = [&](const char* attribute, size_t& next, float& parameter) {
    const std::vector<double>& list = node.Get(attribute).numbers;
    if (next < list.size()) parameter = static_cast<float>(list[next++]);
  };
  size_t alphas = 0;
  size_t betas = 0;
  std::vector<Activation> activations;
  for (const std::string& name : names) {
    std::optional<Activation> f = FindActivation(name);
    if (!f) return Invalid(Describe("activation", name), " is not supported");
    if (f->alpha_name != nullptr) take("activation_alpha", alphas, f->alpha);
    if (f->beta_name != nullptr) take("activation_beta", betas, f->beta);
    activations.push_back(*f);
  }
  return activations;
}

absl::StatusOr<Cell> Cell::Read(const Call& call, int64_t features) {
  const FileNode& node = call.node;
  const Shape& recurrent = call.input(kRecurrentWeights).shape;
  const int64_t size =
      node.Integer("hidden_size", recurrent.empty() ? 0 : recurrent.back());
  std::vector<int64_t> order = GateOrder(node);
  const auto gates = static_cast<int64_t>(order.size());
  SM_RETURN_IF_ERROR(
      CheckWeights(call, kInputWeights, {1, gates * size, features}));
  SM_RETURN_IF_ERROR(
      CheckWeights(call, kRecurrentWeights, {1, gates * size, size}));
  SM_RETURN_IF_ERROR(CheckWeights(call, kBiases, {1, 2 * gates * size}));
  SM_RETURN_IF_ERROR(CheckWeights(call, kPeepholes, {1, 3 * size}));

  Cell cell(call.emitter);
  cell.size_ = size;
  cell.input_ = ReadGates(call, kInputWeights, order, size, 0);
  if (node.type == "LSTM") {
    cell.kind_ = Kind::kLstm;
  } else if (node.Integer("linear_before_reset", 0) != 0) {
    cell.kind_ = Kind::kGruResetAfter;
  } else if (node.type == "GRU") {
    cell.kind_ = Kind::kGruResetBefore;
    cell.candidate_ =
        ReadGates(call, kRecurrentWeights, {order.back()}, size, gates);
    order.pop_back();
  }
  cell.recurrent_ = ReadGates(call, kRecurrentWeights, order, size, gates);
  if (call.has(kPeepholes) &&
      call.input(kPeepholes).elements() != Elements(3 * size)) {
    cell.peepholes_ = call.input(kPeepholes).elements();
  }
  if (node.Has("clip")) cell.clip_ = node.Number("clip", 0);
  cell.couples_gates_ = node.Integer("input_forget", 0) != 0;
  SM_ASSIGN_OR_RETURN(cell.activations_, ReadActivations(node));

  std::vector<std::string> names;
  for (const Activation& f : cell.activations_) names.emplace_back(f.name);
  cell.fused_ = (cell.is_lstm() || cell.kind_ == Kind::kGruResetAfter) &&
                names == DefaultActivations(node) && cell.peepholes_.empty() &&
                !cell.clip_ && !cell.couples_gates_;
  return cell;
}

absl::StatusOr<Elements> Cell::Project(const Elements& x) const {
  return emitter_->Multiply(input_, x, ".input");
}

absl::StatusOr<Cell::Memory> Cell::Step(const Elements& x,
                                        const Memory& memory) const {
  SM_ASSIGN_OR_RETURN(
      const Elements h,
      emitter_->Multiply(recurrent_, memory.hidden, ".recurrent"));
  if (fused_) return FusedStep(x, h, memory);
  if (is_lstm()) return LstmStep(emitter_->Apply(kAdd, x, h), memory.cell);
  if (kind_ != Kind::kRnn) return GruStep(x, h, memory.hidden);
  return Memory{Activate(0, emitter_->Apply(kAdd, x, h)), {}};
}

Elements Cell::Gate(const Elements& terms, int gate, int gates) const {
  const int64_t batch = static_cast<int64_t>(terms.size()) / (gates * size_);
  return Pick(terms,
              {Steps(batch, gates * size_), {gate * size_}, Steps(size_, 1)});
}

Elements Cell::Activate(int activation, const Elements& x) const {
  return activations_[activation](
      *emitter_, clip_ ? Clip(*emitter_, x, -*clip_, *clip_) : x);
}

Cell::Memory Cell::FusedStep(const Elements& x, const Elements& h,
                             const Memory& memory) const {
  const int64_t batch = static_cast<int64_t>(memory.hidden.size()) / size_;
  Memory next;
  for (int64_t i = 0; i < batch; ++i) {
    const auto item = [&](const Elements& all) {
      const int64_t length = static_cast<int64_t>(all.size()) / batch;
      return Elements(all.begin() + i * length, all.begin() + (i + 1) * length);
    };
    const auto [hidden, cell] =
        is_lstm()
            ? emitter_->Lstm(item(x), item(h), item(memory.cell))
            : std::pair(emitter_->Gru(item(x), item(h), item(memory.hidden)),
                        Elements());
    next.hidden.insert(next.hidden.end(), hidden.begin(), hidden.end());
    next.cell.insert(next.cell.end(), cell.begin(), cell.end());
  }
  return next;
}

absl::StatusOr<Cell::Memory> Cell::GruStep(const Elements& x, const Elements& h,
                                           const Elements& state) const {
  Emitter& e = *emitter_;
  const bool after = kind_ == Kind::kGruResetAfter;
  const auto gate = [&](int i) {
    return Activate(0, e.Apply(kAdd, Gate(x, i, 3), Gate(h, i, after ? 3 : 2)));
  };
  const Elements reset = gate(0);
  const Elements update = gate(1);
  Elements term = e.Apply(kMultiply, reset, after ? Gate(h, 2, 3) : state);
  if (!after) {
    SM_ASSIGN_OR_RETURN(term, e.Multiply(candidate_, term, ".candidate"));
  }
  const Elements candidate = Activate(1, e.Apply(kAdd, Gate(x, 2, 3), term));
  const Elements kept =
      e.Apply(kMultiply, update, e.Apply(kSubtract, state, candidate));
  return Memory{e.Apply(kAdd, candidate, kept), {}};
}

Cell::Memory Cell::LstmStep(const Elements& terms, const Elements& cell) const {
  Emitter& e = *emitter_;
  // Peepholes are in the order i,o,f.
  const auto gate = [&](int i, int peephole, const Elements& seen) {
    if (peepholes_.empty()) return Activate(0, Gate(terms, i, 4));
    const int64_t batch = static_cast<int64_t>(seen.size()) / size_;
    const Elements weights = Pick(
        peepholes_, {Steps(batch, 0), {peephole * size_}, Steps(size_, 1)});
    return Activate(
        0, e.Apply(kAdd, Gate(terms, i, 4), e.Apply(kMultiply, seen, weights)));
  };
  const Elements input = gate(0, 0, cell);
  const Elements forget = couples_gates_
                              ? e.Apply(kSubtract, {Element::Number(1)}, input)
                              : gate(1, 2, cell);
  const Elements added =
      e.Apply(kMultiply, input, Activate(1, Gate(terms, 2, 4)));
  const Elements next = e.Apply(kAdd, e.Apply(kMultiply, forget, cell), added);
  const Elements output = gate(3, 1, next);
  return {e.Apply(kMultiply, output, activations_[2](e, next)), next};
}

}  // namespace sparse_matmul::internal::onnx_import
