// Hands a message to the callback of sparse_matmul/log.h.

#ifndef NUMERICS_PLATFORM_LOGGING_H_
#define NUMERICS_PLATFORM_LOGGING_H_

#include "sparse_matmul/log.h"

namespace sparse_matmul::internal {

void Log(smm_log_level level, const char* text);

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_PLATFORM_LOGGING_H_
