// Loads another runtime, through the interface in peer.h.

#ifndef TOOLS_BENCHMARKS_PEER_TRIAL_H_
#define TOOLS_BENCHMARKS_PEER_TRIAL_H_

#include <string>

#include "absl/status/statusor.h"
#include "tools/benchmarks/peer.h"
#include "tools/benchmarks/trial.h"

namespace sparse_matmul::internal {

// The error is Unimplemented if `library` declines the work.
absl::StatusOr<Trial> PeerTrial(const std::string& library,
                                const PeerWork& work);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_BENCHMARKS_PEER_TRIAL_H_
