// `run --print` and `run --check-finite`: looks at the values inside each step.
//
// The planner merges layers, deals their rows out to workers and reuses their
// memory. It keeps only outputs whole, so each watched value is made one.

#ifndef TOOLS_CLI_WATCHER_H_
#define TOOLS_CLI_WATCHER_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "layers/model/graph/graph.h"
#include "sparse_matmul/threading/debug_print.h"
#include "tools/cli/named_values.h"
#include "tools/cli/range_meter.h"

namespace sparse_matmul::internal {

struct WatchOptions {
  std::vector<std::string> print;
  bool check_finite = false;

  bool any() const { return check_finite || !print.empty(); }
};

class Watcher {
 public:
  // Appends what it needs to the outputs of `graph`, and renames them all.
  // `out` must outlive it.
  static absl::StatusOr<Watcher> Create(Graph& graph,
                                        const WatchOptions& options,
                                        std::ostream& out);

  // Prints and checks the `outputs` of a step of that graph. An error names the
  // first layer that is not finite.
  absl::Status Look(int64_t step, absl::Span<const float> outputs);

  // Says what the checks found, if any were asked for.
  void Report(int64_t steps) const;

 private:
  // Where a value is among the outputs.
  struct Place {
    size_t offset = 0;
    size_t size = 0;
  };

  Watcher(bool check_finite, std::ostream& out)
      : check_finite_(check_finite), out_(&out) {}

  void Expose(int value, Graph& graph);
  absl::Status StartLog();
  absl::Span<const float> Find(int value,
                               absl::Span<const float> outputs) const;

  bool check_finite_;
  std::ostream* out_;
  std::map<int, Place> places_;  // By value.
  size_t output_size_ = 0;

  std::vector<NamedValue> printed_;
  std::optional<DebugLog> log_;

  std::vector<NamedValue> checked_;
  std::vector<RangeMeter> meters_;
  std::vector<std::pair<int, int>> metered_;  // Each one's input and output.
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_WATCHER_H_
