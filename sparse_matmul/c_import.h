// Opens a model as it was published, from C99. It mirrors
// sparse_matmul/import.h, which says what is read and what to link.

#ifndef SPARSE_MATMUL_C_IMPORT_H_
#define SPARSE_MATMUL_C_IMPORT_H_

#include <stddef.h>

#include "sparse_matmul/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

// As smm_model_load, but on success `message` gets any notes, a line each.
// `quality` is from 0 to 1, and 1 picks the largest size that a file offers.
SPARSE_MATMUL_EXPORT smm_status smm_model_import(const char* path,
                                                 double quality,
                                                 smm_model** model,
                                                 char* message,
                                                 size_t message_size);

// `bytes` is the contents of a file. It is not kept.
SPARSE_MATMUL_EXPORT smm_status smm_model_import_from_memory(
    const void* bytes, size_t size, double quality, smm_model** model,
    char* message, size_t message_size);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // SPARSE_MATMUL_C_IMPORT_H_
