#include "tools/import/initial_state.h"

#include <cmath>
#include <cstddef>
#include <limits>
#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "layers/files/read_file.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/arrays/npz.h"

namespace sparse_matmul::internal {
namespace {

class Setter {
 public:
  explicit Setter(Graph& graph) : states_(graph.states) {}

  absl::Status Set(const std::string& name, const std::vector<double>& values) {
    const std::string what = Describe("state", name);
    const auto state = absl::c_find_if(
        states_, [&](const State& each) { return each.name == name; });
    if (state == states_.end()) {
      const auto quote = [](std::string* out, const State& each) {
        out->append(Describe("", each.name));
      };
      return Invalid(
          "--initial-state names ", what, ", but the model has",
          states_.empty() ? " none" : absl::StrJoin(states_, ",", quote));
    }
    if (!given_.insert(name).second)
      return Invalid("--initial-state gives ", what, " twice");
    std::vector<float>& initial = state->initial;
    if (values.size() != 1 && values.size() != initial.size()) {
      return Invalid(what, " has ", initial.size(),
                     " values, but --initial-state gives ", values.size());
    }
    for (size_t i = 0; i < initial.size(); ++i) {
      const double value = values[i % values.size()];
      if (!(std::abs(value) <= std::numeric_limits<float>::max()))
        return Invalid(what, " cannot start at ", value);
      initial[i] = static_cast<float>(value);
    }
    return absl::OkStatus();
  }

  absl::Status SetAll(const std::vector<uint8_t>& npz) {
    SM_ASSIGN_OR_RETURN(const NamedArrays arrays, ParseNpz(npz));
    for (const auto& [name, stored] : arrays) {
      SM_RETURN_IF_ERROR(InContext(Describe("array", name), stored.unusable));
      if (!stored.is_float()) {
        return Invalid(Describe("array", name), " has ",
                       Describe("dtype", stored.dtype), ". Save it as float32");
      }
      const std::vector<float>& values = stored.array.values;
      SM_RETURN_IF_ERROR(Set(name, {values.begin(), values.end()}));
    }
    return absl::OkStatus();
  }

 private:
  std::vector<State>& states_;
  std::set<std::string> given_;
};

}  // namespace

absl::Status SetInitialState(const InitialState& initial,
                             const std::string& source, Graph& graph) {
  Setter setter(graph);
  for (const auto& [name, values] : initial.values)
    SM_RETURN_IF_ERROR(InContext(source, setter.Set(name, values)));
  for (const std::string& path : initial.files) {
    SM_ASSIGN_OR_RETURN(const auto file, ReadFile(path, kMaxArrayBytes));
    SM_RETURN_IF_ERROR(InContext(path, setter.SetAll(file)));
  }
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal
