// `sparse-matmul bench`: the time of one step of a model.

#ifndef TOOLS_CLI_BENCH_H_
#define TOOLS_CLI_BENCH_H_

#include <ostream>
#include <string>

#include "absl/status/status.h"

namespace sparse_matmul::internal {

struct BenchOptions {
  std::string model;
  int threads = 1;
  bool json = false;
};

absl::Status Bench(const BenchOptions& options, std::ostream& out);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_BENCH_H_
