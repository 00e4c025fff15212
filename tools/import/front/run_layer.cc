#include "tools/import/front/run_layer.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/time/frames.h"
#include "tools/import/front/time/time_axis.h"

namespace sparse_matmul::internal::importer {
namespace {

// Padding that passes through a layer becomes whatever the layer makes of it,
// which is found by running the layer again on the padding alone. Copies of the
// first frame remain so.
void FindPadFrames(const Context& context, const LayerInputs& inputs,
                   LayerFunction layer, std::vector<Tensor>& outputs) {
  std::optional<int64_t> given;
  for (const Tensor* x : inputs) {
    if (x != nullptr && x->time) given = x->time->before;
  }
  // A layer that adds padding of its own has said what is known of it.
  const auto lacks_pad_frame = [&](const Tensor& y) {
    return y.time && y.time->before > 0 && !y.pad_frame &&
           y.time->cached == 0 &&
           (given ? y.time->before <= *given : y.is_constant());
  };
  if (std::none_of(outputs.begin(), outputs.end(), lacks_pad_frame)) return;
  Findings ignored;
  Context again{context.emitter, ignored, context.layer, context.traced_length,
                context.input_elements};
  LayerInputs padding = inputs;
  std::vector<Tensor> pad_frames(inputs.size());
  bool repeats = true;
  for (size_t i = 0; i < pad_frames.size(); ++i) {
    const Tensor* x = inputs[i];
    if (x == nullptr) continue;
    if (x->is_constant() && !x->pad_frame) continue;
    if (!x->pad_frame) return;
    pad_frames[i] = *x;
    repeats = repeats && *pad_frames[i].pad_frame == pad_frames[i].elements();
    pad_frames[i].data = pad_frames[i].pad_frame;
    padding[i] = &pad_frames[i];
  }
  const absl::StatusOr<std::vector<Tensor>> results =
      repeats ? std::vector<Tensor>() : layer(again, padding);
  if (!results.ok()) return;
  for (size_t i = 0; i < outputs.size(); ++i) {
    Tensor& y = outputs[i];
    if (!lacks_pad_frame(y)) continue;
    if (repeats) {
      y.pad_frame = y.data;
    } else if ((*results)[i].is_constant()) {
      y.pad_frame = (*results)[i].data;
    }
  }
}

// Gives outputs the properties that follow from the inputs.
absl::Status Propagate(const Context& context, const LayerInputs& inputs,
                       LayerFunction layer, std::vector<Tensor>& outputs) {
  const auto any_is = [&](bool Tensor::*property) {
    return std::any_of(inputs.begin(), inputs.end(), [&](const Tensor* x) {
      return x != nullptr && x->*property;
    });
  };
  for (Tensor& y : outputs) {
    if (y.time && y.time->before <= 0) y.pad_frame = nullptr;
    if (y.time) {
      y.time->cached =
          std::min(y.time->cached, std::max<int64_t>(y.time->before, 0));
    }
    const bool computed = !y.is_constant();
    y.from_last_step =
        computed && (y.from_last_step || any_is(&Tensor::from_last_step));
    y.time_is_hidden = computed && !y.time && !y.from_last_step &&
                       (y.time_is_hidden || any_is(&Tensor::time_is_hidden));
    y.from_user = !computed && any_is(&Tensor::from_user);
    if (y.time && y.from_last_step) return NeedsFuture();
  }
  FindPadFrames(context, inputs, layer, outputs);
  return context.refusal;
}

// Whether the layer's fault would remain if the model carried its own caches.
bool MixesUncachedFrames(const LayerInputs& inputs,
                         const std::vector<Tensor>& outputs) {
  bool has_frames = false;
  for (const Tensor* x : inputs) {
    if (x == nullptr) continue;
    if (AnyLength(x->elements())) return false;
    if (!x->time || x->is_constant()) continue;
    // A stride or a look ahead, which still gives outputs, is never cured.
    if (x->time->cached > 0 && outputs.empty()) return false;
    has_frames = true;
  }
  return has_frames;
}

}  // namespace

absl::Status RunLayer(Context& context, const LayerInputs& given,
                      LayerFunction layer, std::vector<Tensor>& outputs) {
  outputs.clear();
  LayerInputs inputs = given;
  std::vector<Tensor> delayed;
  SM_RETURN_IF_ERROR(AlignFrames(context, inputs, delayed));
  context.input_elements = 0;
  for (const Tensor* x : inputs) {
    if (x != nullptr) context.input_elements += x->size();
  }
  absl::StatusOr<std::vector<Tensor>> results = layer(context, inputs);
  absl::Status status = results.status();
  if (status.ok()) {
    outputs = *std::move(results);
    status = Propagate(context, inputs, layer, outputs);
  }
  if (IsMixesSteps(status) && MixesUncachedFrames(inputs, outputs)) {
    context.findings.mixing.push_back(
        absl::StrCat(context.layer, ": ", status.message()));
  }
  return status;
}

}  // namespace sparse_matmul::internal::importer
