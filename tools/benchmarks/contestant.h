// Turns a description of one contestant into a trial.

#ifndef TOOLS_BENCHMARKS_CONTESTANT_H_
#define TOOLS_BENCHMARKS_CONTESTANT_H_

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tools/benchmarks/trial.h"

namespace sparse_matmul::internal {

struct Contestant {
  // A library that implements peer.h. By default, the work is ours.
  std::string peer;

  // One of those in peer.h, or for us:
  //  * product, chain_barrier, chain_sliced: see products.h.
  //  * eigen_sparse, eigen_dense, read: see baselines.h.
  //  * step, batch, run, sample, load: see streams.h.
  //  * barrier.
  std::string task;

  std::string type = "float32";  // Of the weights, unless a model file says.
  std::string isa;               // By default, the active one.
  std::string path;              // Of a model or the vocoder.

  // A file of raw floats: a row-major matrix with `rows` rows, or the inputs of
  // a model.
  std::string data;
  int rows = 1;
  int block_height = 4;  // Only peers need to be told the shape.
  int block_width = 4;

  int threads = 1;
  int count = 1;  // Of columns, streams, frames, or bytes to read.
};

// Sets the field that `assignment` names, as in "threads=2".
absl::Status Assign(const std::string& assignment, Contestant& contestant);

// The error is Unimplemented if the contestant cannot do that work here.
absl::StatusOr<Trial> MakeTrial(const Contestant& contestant);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_BENCHMARKS_CONTESTANT_H_
