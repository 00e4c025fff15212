// `sparse-matmul bench`: the time of one step, and each layer's share of it.

#ifndef TOOLS_CLI_BENCH_H_
#define TOOLS_CLI_BENCH_H_

#include <optional>
#include <ostream>
#include <string>

#include "absl/status/status.h"
#include "sparse_matmul/model.h"

namespace sparse_matmul::internal {

inline constexpr int kMostStepsInRun = 1 << 16;

struct BenchOptions {
  std::string model;
  StreamOptions stream;
  int steps = 1;  // In each call.
  bool json = false;
  std::optional<std::string> trace;  // The file to write.
};

absl::Status Bench(const BenchOptions& options, std::ostream& out);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_BENCH_H_
