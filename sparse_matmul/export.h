// Marks what the shared library exports: the public API, and the internal entry
// points that its templates and inline functions call. Valid C and C++.

#ifndef SPARSE_MATMUL_EXPORT_H_
#define SPARSE_MATMUL_EXPORT_H_

// A DLL has only the C functions, and is given a list of them.
#ifdef _WIN32
#define SPARSE_MATMUL_EXPORT
#else
#define SPARSE_MATMUL_EXPORT __attribute__((visibility("default")))
#endif

#endif  // SPARSE_MATMUL_EXPORT_H_
