#include "tools/import/keras/evaluator.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/reshaping.h"
#include "tools/import/front/run_layer.h"

namespace sparse_matmul::internal::keras {
namespace {

using importer::Context;
using importer::LayerInputs;

const LayerTable& AllLayers() {
  static const LayerTable kLayers = [] {
    LayerTable all;
    for (const auto family : {ElementwiseLayers, RecurrentLayers, WindowLayers})
      all.merge(family());
    return all;
  }();
  return kLayers;
}

// The failure of something that depends on what has been refused already.
absl::Status Skipped() { return absl::AbortedError("a layer was refused"); }

// NOLINTBEGIN(misc-no-recursion): `kMostDepth` bounds it.
class Evaluator {
 public:
  Evaluator(const KerasModel& model, const Context& context,
            importer::Work& work)
      : model_(model), context_(context), work_(work) {}

  absl::StatusOr<Tensors> Run(const KerasLayer& model, const Tensors& inputs,
                              const std::vector<Source>& outputs) {
    if (inputs.size() != model.inputs.size())
      return Invalid("it is given the wrong number of inputs");
    Scope scope;
    for (const KerasLayer& layer : model.layers)
      scope.layers[layer.name] = &layer;
    work_.reads += static_cast<int64_t>(model.layers.size());
    for (size_t i = 0; i < inputs.size(); ++i)
      scope.results[{model.inputs[i].layer, 0}] = Tensors{inputs[i]};
    return ReadAll(outputs, scope);
  }

 private:
  struct Scope {
    std::map<std::string, const KerasLayer*> layers;
    // By layer and call. There are none if it was refused, or is under way.
    std::map<std::pair<std::string, size_t>, std::optional<Tensors>> results;
  };

  absl::StatusOr<Tensors> ReadAll(const std::vector<Source>& sources,
                                  Scope& scope) {
    Tensors tensors;
    absl::Status status;
    for (const Source& source : sources) {
      const absl::StatusOr<Tensor> tensor = Read(source, scope);
      if (absl::IsResourceExhausted(tensor.status())) return tensor.status();
      status.Update(tensor.status());
      tensors.push_back(tensor.value_or(Tensor()));
    }
    if (!status.ok()) return status;
    return tensors;
  }

  absl::StatusOr<Tensor> Read(const Source& source, Scope& scope) {
    constexpr int kMostDepth = 500;
    if (scope.layers.count(source.layer) == 0)
      return Invalid("there is no ", Describe("layer", source.layer));
    const KerasLayer& layer = *scope.layers[source.layer];
    // Releases differ on where they start to count a model's calls.
    if (layer.is_model() && layer.calls.size() > 1)
      return Invalid(Describe("the model", layer.name), " is called twice");
    const size_t call = layer.calls.size() <= 1 ? 0 : source.call;
    const auto [known, is_new] = scope.results.try_emplace({layer.name, call});
    if (is_new) {
      if (call >= layer.calls.size())
        return Invalid(Describe("layer", layer.name), " has no input");
      if (++depth_ > kMostDepth)
        return absl::ResourceExhaustedError("its layers are too many");
      absl::StatusOr<Tensors> results =
          RunCall(layer, layer.calls[call], scope);
      --depth_;
      SM_ASSIGN_OR_RETURN(known->second, std::move(results));
    }
    const std::optional<Tensors>& results = known->second;
    if (!results.has_value()) return Skipped();
    if (source.result >= results->size())
      return Invalid(Describe("layer", layer.name), " has too few results");
    return (*results)[source.result];
  }

  absl::StatusOr<Tensors> RunCall(const KerasLayer& layer,
                                  const std::vector<Source>& sources,
                                  Scope& scope) {
    Context context = context_;
    context.layer =
        Describe(absl::Utf8SafeCEscape(layer.type) + " layer", layer.name);
    const absl::StatusOr<Tensors> inputs = ReadAll(sources, scope);
    Tensors outputs;
    absl::Status status = CheckSupported(layer);
    if (status.ok()) {
      SM_RETURN_IF_ERROR(inputs.status());
      LayerInputs given;
      for (const Tensor& x : *inputs) given.push_back(&x);
      context.emitter.set_name(layer.name);
      status = RunLayer(
          context, given,
          [&](Context& now, const LayerInputs& all) {
            return Apply(layer, now, all);
          },
          outputs);
    }
    for (const StoredArray* stored : layer.weights)
      work_.reads += stored != nullptr
                         ? static_cast<int64_t>(stored->array.values.size())
                         : 0;
    ++work_.visits;
    SM_RETURN_IF_ERROR(CountVisit(CountNewElements(outputs), model_.elements,
                                  context.emitter, work_));
    if (status.ok()) return outputs;
    if (absl::IsAborted(status) || absl::IsResourceExhausted(status))
      return status;
    AddRefusal(context.findings, context.layer, status);
    return Skipped();
  }

  static absl::Status CheckSupported(const KerasLayer& layer) {
    if (layer.type == "TimeDistributed") return CheckSupported(layer.layers[0]);
    if (!layer.is_model() && AllLayers().count(layer.type) == 0)
      return Invalid("the class is not supported");
    if (layer.Has("data_format") &&
        layer.config->at("data_format") != "channels_last")
      return Invalid("only channels_last is supported");
    return absl::OkStatus();
  }

  absl::StatusOr<Tensors> Apply(const KerasLayer& layer, Context& context,
                                const LayerInputs& inputs) {
    if (inputs.empty() || inputs[0]->rank() == 0)
      return Invalid("it has no input with a batch");
    if (layer.is_model()) {
      Tensors copies;
      for (const Tensor* x : inputs) copies.push_back(*x);
      return Run(layer, copies, layer.outputs);
    }
    if (layer.type == "TimeDistributed") {
      // Time takes the place of the batch of one.
      SM_ASSIGN_OR_RETURN(const Tensor frames,
                          Squeeze(context, *inputs[0], {0}));
      SM_ASSIGN_OR_RETURN(Tensors results,
                          Apply(layer.layers[0], context, {&frames}));
      for (Tensor& y : results) {
        SM_ASSIGN_OR_RETURN(y, Unsqueeze(context, y, {0}));
      }
      return results;
    }
    try {
      return AllLayers().at(layer.type)(
          {context, layer, inputs, model_.is_keras_3});
    } catch (const Json::exception& error) {
      return Invalid("its config is not understood: ",
                     absl::CHexEscape(error.what()));
    }
  }

  const KerasModel& model_;
  const Context& context_;
  importer::Work& work_;
  int depth_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

absl::StatusOr<Tensors> Evaluate(const KerasModel& model, const Tensors& inputs,
                                 const std::vector<Source>& outputs,
                                 const Context& context, importer::Work& work) {
  return Evaluator(model, context, work).Run(model.root, inputs, outputs);
}

}  // namespace sparse_matmul::internal::keras
