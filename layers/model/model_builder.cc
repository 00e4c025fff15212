#include "sparse_matmul/model_builder.h"

#include <cstddef>
#include <numeric>
#include <utility>

#include "layers/files/raw_layer.h"
#include "layers/limits.h"
#include "layers/model/file/model_file.h"
#include "layers/model/graph/checks.h"
#include "layers/model/graph/graph_builder.h"
#include "layers/model/make_model.h"
#include "layers/model/model_draft.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul {
namespace {

using internal::CheckVectorSize;
using internal::GraphBuilder;
using internal::Invalid;

using Inputs = const std::vector<int>&;
using Result = absl::StatusOr<int>;

// The public functions are numbered as the kernels' are.
static_assert(static_cast<int>(UnaryOp::kAtan) + 1 ==
              internal::kUnaryFunctions);
static_assert(static_cast<int>(BinaryOp::kMax) ==
              static_cast<int>(internal::BinaryFunction::kMax));

absl::Status CheckLinear(const LinearWeights& weights, int input_size,
                         int64_t positions) {
  const int64_t rows = weights.rows;
  const int64_t cols = weights.cols;
  if (rows < 1 || cols < 1 || rows * cols > internal::kMaxDenseWeights) {
    return Invalid("the matrix is ", rows, "x", cols,
                   ", but must have from 1 to ", internal::kMaxDenseWeights,
                   " weights");
  }
  if (weights.matrix.size() != static_cast<uint64_t>(rows * cols)) {
    return Invalid("the matrix is ", rows, "x", cols, ", but has ",
                   weights.matrix.size(), " weights");
  }
  if (!weights.bias.empty() &&
      weights.bias.size() != static_cast<size_t>(rows)) {
    return Invalid("the bias has ", weights.bias.size(), " values for ", rows,
                   " rows");
  }
  if (positions * cols != input_size) {
    return Invalid("it takes ", positions, " x ", cols,
                   " values, but is given ", input_size);
  }
  return CheckVectorSize(positions * rows);
}

// The kernels' own kMin and kMax would drop a NaN.
absl::StatusOr<internal::BinaryFunction> ToFunction(BinaryOp function) {
  if (function == BinaryOp::kMin) return internal::BinaryFunction::kMinimum;
  if (function == BinaryOp::kMax) return internal::BinaryFunction::kMaximum;
  if (function < BinaryOp::kMin)
    return static_cast<internal::BinaryFunction>(function);
  return Invalid("function ", static_cast<int>(function), " is unknown");
}

}  // namespace

absl::StatusOr<LinearWeights> ReadLyraWeights(const std::string& prefix) {
  SM_ASSIGN_OR_RETURN(const internal::RawLayerFiles files,
                      internal::FindRawLayerFiles(prefix));
  SM_ASSIGN_OR_RETURN(
      const internal::RawLayer raw,
      internal::ReadRawLayerFiles(files, internal::ElementType::kFloat32));
  return LinearWeights{raw.rows, raw.cols, internal::KeptWeights(raw),
                       raw.bias};
}

ModelBuilder::ModelBuilder()
    : draft_(std::make_unique<internal::ModelDraft>()) {}
ModelBuilder::~ModelBuilder() = default;

Value ModelBuilder::AddInput(const std::string& name, int size) {
  return draft_->Apply("input", name, {},
                       [&](GraphBuilder& graph, Inputs /*in*/) -> Result {
                         SM_RETURN_IF_ERROR(CheckVectorSize(size));
                         return graph.AddInput(name, size);
                       });
}

void ModelBuilder::AddOutput(const std::string& name, Value value) {
  draft_->Apply("output", name, {value}, [&](GraphBuilder& graph, Inputs in) {
    graph.AddOutput(name, in[0], internal::ModelDraft::LatencyOf(value));
    return in[0];
  });
}

StateValue ModelBuilder::AddState(const std::string& name,
                                  std::vector<float> initial) {
  return draft_->AddState(name, std::move(initial));
}

void ModelBuilder::SetNext(StateValue state, Value next) {
  draft_->SetNext(state, next);
}

Value ModelBuilder::AddLinear(const std::string& name,
                              const LinearWeights& weights, Value input,
                              int positions) {
  return draft_->Apply(
      "layer", name, {input}, [&](GraphBuilder& graph, Inputs in) -> Result {
        SM_RETURN_IF_ERROR(CheckLinear(weights, input.size(), positions));
        std::vector<float> bias = weights.bias;
        bias.resize(weights.rows);
        return graph.AddLinear(
            name,
            internal::MakeLinear(weights.matrix, std::move(bias), positions),
            in[0]);
      });
}

Value ModelBuilder::AddConstant(const std::string& name,
                                std::vector<float> values) {
  return draft_->Apply(
      "layer", name, {}, [&](GraphBuilder& graph, Inputs /*in*/) -> Result {
        SM_RETURN_IF_ERROR(CheckVectorSize(values.size()));
        SM_RETURN_IF_ERROR(
            internal::CheckFloats("the constant", values, values.size()));
        return graph.AddConstant(name, std::move(values));
      });
}

Value ModelBuilder::AddSlice(const std::string& name, Value input, int begin,
                             int size) {
  return draft_->Apply("layer", name, {input},
                       [&](GraphBuilder& graph, Inputs in) -> Result {
                         SM_RETURN_IF_ERROR(CheckVectorSize(size));
                         if (begin < 0 || begin > input.size() - size) {
                           return Invalid(size, " values from index ", begin,
                                          " do not lie within the ",
                                          input.size(), " that it is given");
                         }
                         return graph.AddSlice(name, in[0], begin, size);
                       });
}

Value ModelBuilder::AddConcat(const std::string& name,
                              absl::Span<const Value> inputs) {
  return draft_->Apply("layer", name, inputs,
                       [&](GraphBuilder& graph, Inputs in) -> Result {
                         int64_t size = 0;
                         for (const Value& input : inputs) size += input.size();
                         SM_RETURN_IF_ERROR(CheckVectorSize(size));
                         std::vector<int32_t> indices(size);
                         std::iota(indices.begin(), indices.end(), 0);
                         return graph.AddGather(name, in, std::move(indices));
                       });
}

Value ModelBuilder::AddUnary(const std::string& name, UnaryOp function,
                             Value input, float alpha, float beta) {
  const internal::Unary unary{static_cast<internal::UnaryFunction>(function),
                              alpha, beta};
  return draft_->Apply("layer", name, {input},
                       [&](GraphBuilder& graph, Inputs in) {
                         return graph.AddUnary(name, unary, in[0]);
                       });
}

Value ModelBuilder::AddBinary(const std::string& name, BinaryOp function,
                              Value a, Value b) {
  return draft_->Apply(
      "layer", name, {a, b}, [&](GraphBuilder& graph, Inputs in) -> Result {
        SM_ASSIGN_OR_RETURN(const auto binary, ToFunction(function));
        return graph.AddBinary(name, binary, in[0], in[1]);
      });
}

Value ModelBuilder::AddGruCell(const std::string& name, Value x, Value h,
                               Value state) {
  return draft_->Apply("layer", name, {x, h, state},
                       [&](GraphBuilder& graph, Inputs in) {
                         return graph.AddGruCell(name, in[0], in[1], in[2]);
                       });
}

LstmValues ModelBuilder::AddLstmCell(const std::string& name, Value x, Value h,
                                     Value cell) {
  GraphBuilder::LstmValues added{};
  const Value hidden = draft_->Apply(
      "layer", name, {x, h, cell}, [&](GraphBuilder& graph, Inputs in) {
        added = graph.AddLstmCell(name, in[0], in[1], in[2]);
        return added.hidden;
      });
  return {hidden, draft_->Apply("layer", name, {},
                                [&](GraphBuilder& /*graph*/, Inputs /*in*/) {
                                  return added.cell;
                                })};
}

Value ModelBuilder::AddSample(const std::string& name, Value logits,
                              Value uniforms) {
  return draft_->Apply("layer", name, {logits, uniforms},
                       [&](GraphBuilder& graph, Inputs in) {
                         return graph.AddSample(name, in[0], in[1]);
                       });
}

Value ModelBuilder::AddSelect(const std::string& name, Value values,
                              Value indices) {
  return draft_->Apply("layer", name, {values, indices},
                       [&](GraphBuilder& graph, Inputs in) {
                         return graph.AddSelect(name, in[0], in[1]);
                       });
}

std::vector<Value> ModelBuilder::AddModel(const std::string& name,
                                          const Model& model,
                                          absl::Span<const Value> inputs) {
  return draft_->AddModel(name, model, inputs);
}

absl::StatusOr<Model> ModelBuilder::Build(WeightType type) const {
  SM_ASSIGN_OR_RETURN(internal::Graph graph, draft_->Finish(type));
  return internal::ModelMaker::Of(std::move(graph));
}

absl::StatusOr<std::vector<uint8_t>> ModelBuilder::Serialize(
    WeightType type) const {
  SM_ASSIGN_OR_RETURN(const internal::Graph graph, draft_->Finish(type));
  return internal::SerializeModel(graph);
}

}  // namespace sparse_matmul
