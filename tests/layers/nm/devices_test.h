// The tests that every device must pass. Each binary instantiates its own.

#ifndef TESTS_LAYERS_NM_DEVICES_TEST_H_
#define TESTS_LAYERS_NM_DEVICES_TEST_H_

#include <functional>
#include <memory>
#include <random>

#include "gtest/gtest.h"
#include "sparse_matmul/device.h"
#include "sparse_matmul/layers/nm_spmm.h"
#include "tests/layers/nm/arrays.h"

namespace sparse_matmul::test {

struct Target {
  Device device;
  // If set, makes what stands in for the device while it lives.
  std::shared_ptr<void> (*emulate)() = nullptr;
};

class NmDeviceTest : public testing::TestWithParam<Target> {
 protected:
  void SetUp() override;

  // Once for each ISA on the CPU, and otherwise once.
  static void OnTarget(const std::function<void()>& check);

  // Contracts the last axes, and takes all but the last two for batches.
  void Check(const Sparse& sparse, const TensorView& other, bool on_left,
             decltype(&ExpectNear) expect);

  Sparse RandomSparse(DType type, const Shape& shape) {
    return {Random(type, shape, random_), RandomMask(shape, random_)};
  }

  NmSpmmOptions options_;
  std::mt19937 random_{1};

 private:
  std::shared_ptr<void> emulation_;
};

}  // namespace sparse_matmul::test

#endif  // TESTS_LAYERS_NM_DEVICES_TEST_H_
