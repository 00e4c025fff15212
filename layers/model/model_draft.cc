#include "layers/model/model_draft.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "layers/limits.h"
#include "layers/model/make_model.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

uint64_t NewId() {
  static std::atomic<uint64_t> last{0};
  return ++last;
}

}  // namespace

ModelDraft::ModelDraft() : id_(NewId()) {}

Value ModelDraft::Apply(const char* kind, const std::string& name,
                        absl::Span<const Value> inputs, Edit edit) {
  if (!status_.ok()) return {};
  const absl::StatusOr<std::vector<int>> numbers = NumbersOf(inputs);
  const absl::StatusOr<int> result =
      numbers.ok() ? edit(graph_, *numbers) : numbers.status();
  if (!result.ok()) {
    status_ = InContext(Describe(kind, name), result.status());
    return {};
  }
  Value value;
  value.builder_ = id_;
  value.number_ = *result;
  value.size_ = graph_.size(*result);
  for (const Value& input : inputs)
    value.latency_ = std::max(value.latency_, input.latency_);
  return value;
}

std::vector<Value> ModelDraft::AddModel(const std::string& name,
                                        const Model& model,
                                        absl::Span<const Value> inputs) {
  const Graph* const source = ModelMaker::GraphOf(model);
  std::vector<int> numbers;
  const Value first =
      Apply("model", name, inputs,
            [&](GraphBuilder& graph,
                const std::vector<int>& in) -> absl::StatusOr<int> {
              if (source == nullptr) return Invalid("it was moved from");
              if (in.size() != source->inputs.size())
                return Invalid("it has ", source->inputs.size(),
                               " inputs, but is given ", in.size());
              for (size_t i = 0; i < in.size(); ++i) {
                if (const PortInfo& port = model.inputs()[i];
                    port.size != graph.size(in[i]))
                  return Invalid("its ", Describe("input", port.name),
                                 " takes ", port.size, " values, but is given ",
                                 graph.size(in[i]));
              }
              SM_RETURN_IF_ERROR(SetSampleRate(graph, model.sample_rate()));
              for (size_t i = 0; i < source->nodes.size(); ++i)
                copied_nodes_.insert(graph.nodes() + i);
              numbers = graph.AddGraph(name + ".", *source, in);
              return numbers[0];
            });
  // So that a caller may read the first before `Build` gives an error.
  std::vector<Value> outputs(std::max<size_t>(model.outputs().size(), 1),
                             first);
  for (size_t i = 0; i < numbers.size(); ++i) {
    outputs[i].number_ = numbers[i];
    outputs[i].size_ = graph_.size(numbers[i]);
    outputs[i].latency_ += source->outputs[i].latency;
  }
  return outputs;
}

StateValue ModelDraft::AddState(const std::string& name,
                                std::vector<float> initial) {
  return {Apply("state", name, {},
                [&](GraphBuilder& graph,
                    const std::vector<int>& /*in*/) -> absl::StatusOr<int> {
                  SM_RETURN_IF_ERROR(CheckVectorSize(initial.size()));
                  const int state = graph.AddState(name, std::move(initial));
                  states_[state].name = name;
                  return state;
                })};
}

void ModelDraft::SetNext(StateValue state, Value next) {
  const auto found = states_.find(state.number_);
  if (state.builder_ != id_ || found == states_.end()) {
    status_.Update(Invalid("SetNext is given no state of this builder"));
    return;
  }
  StateInfo& info = found->second;
  Apply("state", info.name, {state, next},
        [&](GraphBuilder& graph,
            const std::vector<int>& in) -> absl::StatusOr<int> {
          if (info.has_next) return Invalid("SetNext is called for it twice");
          info.has_next = true;
          graph.SetNext(in[0], in[1]);
          return in[1];
        });
}

absl::StatusOr<Graph> ModelDraft::Finish(WeightType type) const {
  SM_RETURN_IF_ERROR(status_);
  for (const auto& [number, state] : states_) {
    if (!state.has_next) {
      return Invalid(Describe("state", state.name),
                     ": SetNext is never called for it");
    }
  }
  SM_ASSIGN_OR_RETURN(Graph graph, GraphBuilder(graph_).Finish());
  return Rounded(std::move(graph), type, copied_nodes_);
}

absl::StatusOr<std::vector<int>> ModelDraft::NumbersOf(
    absl::Span<const Value> values) const {
  std::vector<int> numbers;
  for (const Value& value : values) {
    if (value.builder_ != id_) {
      return Invalid("it is given a value that this builder did not make");
    }
    numbers.push_back(value.number_);
  }
  return numbers;
}

absl::Status SetSampleRate(GraphBuilder& graph, double rate) {
  double& known = graph.description().sample_rate;
  if (rate != 0 && known != 0 && rate != known)
    return Invalid("its sample rate is ", rate,
                   " Hz, but that of an earlier part is ", known);
  known = std::max(known, rate);
  return absl::OkStatus();
}

absl::Status CheckVectorSize(int64_t size) {
  if (size >= 1 && size <= kMaxDimension) return absl::OkStatus();
  return Invalid("it has ", size, " values, but must have from 1 to ",
                 kMaxDimension);
}

}  // namespace sparse_matmul::internal
