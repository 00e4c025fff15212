#include "tools/import/tflite/variables.h"

#include <algorithm>

#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/constants.h"
#include "tools/import/front/time/time_axis.h"

namespace sparse_matmul::internal::importer::tflite_reader {

Tensor Variables::HandleOf(const std::string& name) {
  const auto place =
      std::find(names_.begin(), names_.end(), name) - names_.begin();
  if (place == static_cast<int64_t>(names_.size())) names_.push_back(name);
  return {{}, {Element::Integer(place)}};
}

absl::StatusOr<std::string> Variables::NameOf(const Tensor& handle) const {
  if (handle.size() != 1 || !handle.elements()[0].is_integer() ||
      static_cast<size_t>(handle.elements()[0].integer()) >= names_.size())
    return Invalid("its first input is no variable");
  return names_[handle.elements()[0].integer()];
}

absl::StatusOr<Tensor> Variables::Read(const Context& context,
                                       const std::string& name,
                                       const std::optional<Shape>& shape) {
  Variable& variable = variables_[name];
  if (variable.latest) return *variable.latest;
  if (shape && !variable.initial) {
    SM_RETURN_IF_ERROR(CheckShape(*shape, kMaxDimension));
    variable.initial = Tensor(*shape, Elements(Count(*shape)));
  }
  if (!variable.initial)
    return Invalid(Describe("variable", name), " has no initial value");
  const Tensor& initial = *variable.initial;
  if (initialising_ || initial.size() == 0 ||
      (!shape && assigned_ && assigned_->count(name) == 0))
    return initial;
  SM_RETURN_IF_ERROR(CheckShape(initial.shape, kMaxDimension));
  const std::string layer = context.emitter.name();
  context.emitter.set_name(name);
  Tensor state = WithType(
      ShapedLike(initial, context.emitter.AddState("", initial.elements())),
      TypeOf(initial));
  context.emitter.set_name(layer);
  variable.state = variable.latest = state;
  return state;
}

absl::Status Variables::Assign(const Context& context, const std::string& name,
                               const Tensor& value) {
  if (AnyLength(value.elements())) return UsesLength();
  if (value.time && context.traced_length != 1)
    return NeedsOneFrame("a variable would hold the whole time axis");
  Variable& variable = variables_[name];
  if (initialising_ && !value.is_constant())
    return Invalid("an initial value must be a constant");
  if (variable.state && variable.state->size() != value.size())
    return Invalid(Describe("variable", name), " changes its size");
  ++assignments_;
  (initialising_ ? variable.initial : variable.latest) = value;
  return absl::OkStatus();
}

void Variables::Finish(Emitter& emitter) const {
  for (const auto& [name, variable] : variables_) {
    if (!variable.state || !variable.latest) continue;
    emitter.set_name(name);
    emitter.SetNext(variable.state->elements(), variable.latest->elements());
  }
}

}  // namespace sparse_matmul::internal::importer::tflite_reader
