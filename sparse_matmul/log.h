// Where the library's messages go. Valid C and C++. A step logs nothing.

#ifndef SPARSE_MATMUL_LOG_H_
#define SPARSE_MATMUL_LOG_H_

#include "sparse_matmul/export.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum smm_log_level {
  SMM_LOG_INFO = 0,     // A line of a DebugLog that has no sink.
  SMM_LOG_WARNING = 1,  // Such a log has dropped lines.
  SMM_LOG_ERROR = 2,    // Why a C function could not make its handle.
  SMM_LOG_FATAL = 3     // A misuse of the C++ API. The program then aborts.
} smm_log_level;

// `text` is valid until it returns. Any thread may call it. It must not throw.
typedef void (*smm_log_callback)(smm_log_level level, const char* text,
                                 void* context);

// Sets the callback of the whole library. With null, as at first, messages go
// to standard error, except for the errors that their functions also return.
SPARSE_MATMUL_EXPORT void smm_set_log_callback(smm_log_callback callback,
                                               void* context);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // SPARSE_MATMUL_LOG_H_
