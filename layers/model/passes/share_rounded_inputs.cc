// Where several products would turn one value into the same integers, a stage
// before them does that once.

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "layers/model/graph/encode.h"
#include "layers/model/passes/passes.h"
#include "layers/model/run/input_scaler.h"

namespace sparse_matmul::internal {
namespace {

// A larger value would leave the cache before its readers came to it, whereas
// each rounds a piece at a time.
constexpr int64_t kMostFloats = 1 << 14;

using Readers = std::vector<Stage*>;

std::vector<Readers> FindReaders(StagedGraph& staged) {
  std::map<int, std::vector<Readers>> by_value;
  for (Stage& stage : staged.stages) {
    if (!stage.Is<Linear>() || stage.offloaded) continue;
    const Matrix& matrix = stage.linear->matrix;
    std::vector<Readers>& kinds = by_value[stage.inputs[0]];
    const auto kind =
        std::find_if(kinds.begin(), kinds.end(), [&](auto& readers) {
          const Matrix& first = readers[0]->linear->matrix;
          return first.input_limit == matrix.input_limit &&
                 RoundInputsAlike(first, matrix);
        });
    if (kind != kinds.end()) {
      kind->push_back(&stage);
    } else if (kinds.size() < kMostRoundings) {
      kinds.push_back({&stage});
    }
  }
  std::vector<Readers> shared;
  for (auto& [value, kinds] : by_value) {
    for (Readers& readers : kinds) {
      if (readers.size() > 1) shared.push_back(std::move(readers));
    }
  }
  return shared;
}

}  // namespace

void ShareRoundedInputs(StagedGraph& staged) {
  std::map<const Stage*, Stage> roundings;  // By their first reader.
  for (const Readers& readers : FindReaders(staged)) {
    const Linear& linear = *readers[0]->linear;
    const int floats = RoundedLayout(linear.matrix).floats_when_shared();
    if (int64_t{floats} * linear.positions > kMostFloats) continue;
    const int rounded = staged.AddValue(floats * linear.positions);
    Stage& rounding = roundings[readers[0]];
    rounding = {readers[0]->node, nullptr, {readers[0]->inputs[0]}, {rounded}};
    rounding.rounds_for = &linear;
    for (Stage* reader : readers) {
      reader->inputs[0] = rounded;
      reader->reads_rounding = true;
      reader->windows = {{0, floats, linear.positions}};
    }
  }
  std::vector<Stage> stages;
  for (Stage& stage : staged.stages) {
    const auto rounding = roundings.find(&stage);
    if (rounding != roundings.end())
      stages.push_back(std::move(rounding->second));
    stages.push_back(std::move(stage));
  }
  staged.stages = std::move(stages);
}

}  // namespace sparse_matmul::internal
