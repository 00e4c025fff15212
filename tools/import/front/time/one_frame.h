// A model that sees one frame, and has no state ports, may be a stream that was
// exported on a single frame. Only its user knows.

#ifndef TOOLS_IMPORT_FRONT_TIME_ONE_FRAME_H_
#define TOOLS_IMPORT_FRONT_TIME_ONE_FRAME_H_

#include "absl/status/status.h"
#include "tools/import/front/time/attempt.h"

namespace sparse_matmul::internal::importer {

// Fails if `attempt`, which has succeeded along `time`, forgets what a stream
// would keep and the user has not asked for that. The message gives the flags
// for both readings, having tried those that stream.
absl::Status CheckNoHistoryIsMissing(Attempts& attempts, const TimeAxes& time,
                                     const Attempt& attempt);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_TIME_ONE_FRAME_H_
