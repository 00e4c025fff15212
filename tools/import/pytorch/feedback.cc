#include "tools/import/pytorch/feedback.h"

#include "numerics/platform/errors.h"

namespace sparse_matmul::internal::pytorch {
namespace {

using Kind = Thing::Kind;

}  // namespace

void Feedback::Read(const std::string& name, State state, const Thing& given,
                    bool takes_one_step) {
  readings_.push_back({name, state, given, takes_one_step});
}

void Feedback::Store(const std::string& attribute, State state) {
  stored_[attribute] = state;
}

void Feedback::Return(State state) { returned_.insert(state); }

absl::Status Feedback::Check() const {
  for (const auto& [layer, state, given, takes_one_step] : readings_) {
    const bool is_stored =
        given.kind == Kind::kStored && stored_.count(given.text) != 0;
    const bool is_argument = given.kind == Kind::kOther;
    if (is_stored
            ? stored_.at(given.text) != state
            : !is_argument && given.kind != Kind::kStored && !IsZeros(given))
      return Invalid(Describe("its layer", layer),
                     " starts from another's state");
    if (takes_one_step && !is_stored &&
        !(is_argument && returned_.count(state) != 0))
      return Invalid(Describe("its layer", layer),
                     " starts afresh at each step, where a stream's remembers");
  }
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal::pytorch
