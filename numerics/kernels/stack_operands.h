// What the kernels for a stack are given. Each channel of each layer is a row
// of consecutive steps, so that time fills the vector lanes, a tap is an offset
// into a row, and a weight is broadcast.

#ifndef NUMERICS_KERNELS_STACK_OPERANDS_H_
#define NUMERICS_KERNELS_STACK_OPERANDS_H_

#include <cstdint>

#include "numerics/functions.h"

namespace sparse_matmul::internal {

// The most steps in one call.
inline constexpr int kStackBlock = 64;

// Kernels work in whole vectors, and so run over by fewer floats than this.
inline constexpr int kStackSlack = 16;

// Of a product.
enum class RowActivation : uint8_t { kIdentity, kRelu, kLeakyRelu, kTanh };

// Work on some rows. A place is where a row's steps start in the stack's
// memory, and each kind takes these places in turn.
struct RowTask {
  enum class Kind : uint8_t {
    // `cols` inputs. If it `stores`, each row's result. If it `sums`, what each
    // result is added to, and then where each total goes.
    kProduct,
    kUnary,   // For each row, its input and its result.
    kBinary,  // For each row, its two inputs and its result.
    // The newest steps of rings, each of which has `cols` slots and then
    // repeats its first kStackBlock. This brings the two copies into line.
    kMirror,
  };

  Kind kind = Kind::kProduct;
  RowActivation activation = RowActivation::kIdentity;
  bool stores = false;  // It must, with tanh.
  bool sums = false;
  // The next task only sums, with no activation, and its columns are these
  // rows, in order. Nothing else reads them.
  bool feeds_next = false;
  int rows = 0;
  int cols = 0;
  int first_place = 0;
  // A product has each row's bias here, and then each column in turn.
  int first_weight = 0;
  UnaryFunction unary = {};
  BinaryFunction binary = {};
  float alpha = 0;
  float beta = 0;
};

// How places move on. One in a ring of `slots` goes back when it reaches `end`.
// Any other has no slots, and stays. There are whole vectors of them.
struct RowPlaces {
  int32_t* places = nullptr;
  const int32_t* ends = nullptr;
  const int32_t* slots = nullptr;
  int count = 0;
};

struct KernelTable;

struct StackOperands {
  const KernelTable* kernels = nullptr;
  const RowTask* first_task = nullptr;
  const RowTask* end_task = nullptr;
  const float* weights = nullptr;
  float* memory = nullptr;
  RowPlaces places;
  int steps = 0;
};

struct StackKernels {
  // Returns whether all that joined a ring is finite. A step has the same bits
  // however many are run with it.
  bool (*run)(const StackOperands& operands);
  void (*advance)(const RowPlaces& places, int steps);
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_STACK_OPERANDS_H_
