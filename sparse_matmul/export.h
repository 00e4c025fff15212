// Marks what the shared library exports: the public API, and the internal entry
// points that its templates and inline functions call. Valid C and C++.

#ifndef SPARSE_MATMUL_EXPORT_H_
#define SPARSE_MATMUL_EXPORT_H_

#define SPARSE_MATMUL_EXPORT __attribute__((visibility("default")))

#endif  // SPARSE_MATMUL_EXPORT_H_
