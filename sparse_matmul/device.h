// Where a product runs.

#ifndef SPARSE_MATMUL_DEVICE_H_
#define SPARSE_MATMUL_DEVICE_H_

namespace sparse_matmul {

// Asking for a device that the build or the machine lacks is an error. Work
// never moves to another one.
enum class Device { kCpu, kCuda };

}  // namespace sparse_matmul

#endif  // SPARSE_MATMUL_DEVICE_H_
