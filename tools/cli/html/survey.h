// Everything that the HTML page says of a model: counted, planned and measured.

#ifndef TOOLS_CLI_HTML_SURVEY_H_
#define TOOLS_CLI_HTML_SURVEY_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "layers/model/graph/graph.h"
#include "sparse_matmul/model.h"
#include "tools/cli/html/row_split.h"
#include "tools/cli/report.h"

namespace sparse_matmul::internal {

struct Survey {
  // Shares are from 0 to 1. Those of time are of a step on one thread, and add
  // up to one over `layers` and `others`.
  struct Layer : LayerSummary {
    int64_t stored = 0;  // The weights that its blocks cover.
    int64_t zeros = 0;   // Those of them that are zero.
    double time_share = 0;
    double byte_share = 0;
    RowSplit split;
  };

  struct Operations {
    int count = 0;
    double time_share = 0;
  };

  struct Worker {
    int64_t weights = 0;  // Stored in the rows that it takes.
    double busy_us = 0;   // In a step, waiting aside.
  };

  std::shared_ptr<const Graph> graph;  // `layers` point into it.
  size_t file_bytes = 0;
  std::vector<Layer> layers;
  std::map<std::string, Operations> others;  // The nodes that are not matrices.

  std::string isa;
  bool finite = false;       // Whether the steps that were timed were.
  double one_thread_us = 0;  // The median step.

  // The stream that was asked for, and what decided how many workers it got.
  StreamOptions options;
  int cpus = 0;
  int useful_workers = 0;
  std::vector<Worker> workers;
  double step_us = 0;  // Its median step.
};

// Runs the model in `file` for about half a second.
absl::StatusOr<Survey> SurveyModel(absl::Span<const uint8_t> file,
                                   const StreamOptions& options);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_HTML_SURVEY_H_
