#include "sparse_matmul/internal/require.h"

#include "glog/logging.h"

namespace sparse_matmul::internal {

void Fail(const char* message) { LOG(FATAL) << "sparse_matmul: " << message; }

}  // namespace sparse_matmul::internal
