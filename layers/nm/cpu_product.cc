// Runs a 2:4 matrix through the tiler and the kernels that every layer uses.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "layers/nm/product.h"
#include "layers/packed_rows.h"
#include "layers/tiling.h"
#include "numerics/cpu_features.h"
#include "numerics/platform/platform.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/internal/aligned_vector.h"
#include "sparse_matmul/internal/block_csr.h"
#include "sparse_matmul/internal/number_format.h"
#include "sparse_matmul/threading/worker_pool.h"
#include "threading/worker_team.h"

namespace sparse_matmul::internal {
namespace {

// Each row group of rows is tiled by itself, and goes whole to one worker. So a
// row is summed in the same order however many workers there are.
constexpr int kRowsInGroup = kTallestTile;

// With fewer, a worker costs more to start than it saves.
constexpr int64_t kLeastWeightsOfWorker = 1 << 17;

// The narrowest type that holds the values exactly and multiplies floats.
ElementType StorageFor(DType type, uint32_t used_bits) {
  constexpr uint32_t kPastFloat16 = 0x1FFF;
  if (type == DType::kFloat16) return ElementType::kFloat16;
  if ((used_bits & kPastBfloat16) == 0) return ElementType::kBfloat16;
  // Only int16 is left, whose range float16 covers.
  return (used_bits & kPastFloat16) == 0 ? ElementType::kFloat16
                                         : ElementType::kFloat32;
}

// Some rows of `weights`, with the zeros in place. Each row is one block.
BlockCsr ToBlocks(const NmWeights& weights, Range rows, int cols,
                  ElementType type) {
  BlockCsr matrix;
  matrix.type = type;
  matrix.rows = rows.size();
  matrix.cols = cols;
  matrix.block = {1, cols};
  const size_t size = SizeOf(type);
  matrix.row_starts = std::vector<int32_t>(matrix.rows + 1);
  matrix.block_cols = std::vector<int32_t>(matrix.rows);
  matrix.values = std::vector<uint8_t>(size * matrix.rows * cols);
  const int kept = cols / 2;
  std::vector<float> floats(kept);
  std::vector<uint8_t> stored(size * kept);
  for (int r = 0; r < matrix.rows; ++r) {
    matrix.row_starts[r + 1] = r + 1;
    weights.values.Read(rows.begin + r, kept, floats.data());
    FromFloats(floats.data(), kept, {type}, stored.data());
    uint8_t* row = &matrix.values[size * r * cols];
    for (int i = 0; i < kept; ++i) {
      uint8_t* to = row + size * weights.ColumnOf(rows.begin + r, i);
      // Sizes that the compiler knows save it a call.
      if (size == 2) {
        std::memcpy(to, &stored[size * i], 2);
      } else {
        std::memcpy(to, &stored[size * i], 4);
      }
    }
  }
  return matrix;
}

class CpuProduct final : public NmProduct {
 public:
  CpuProduct(NmShape shape, const KernelTable& kernels)
      : shape_(shape),
        kernels_(kernels),
        row_groups_(DivideRoundingUp(shape.rows, kRowsInGroup)) {}

  absl::Status Start(const NmPlacement& placement) {
    const WorkerPool* pool = placement.pool;
    workers_ = kHasThreads ? placement.threads : 1;
    if (!placement.exact_threads && workers_ > 1) {
      const int64_t useful = std::min<int64_t>(
          int64_t{shape_.rows} * shape_.cols / kLeastWeightsOfWorker,
          static_cast<int64_t>(row_groups_.size()));
      const int available =
          pool != nullptr ? pool->size() + 1 : DefaultThreads();
      workers_ = static_cast<int>(
          std::clamp<int64_t>(useful, 1, std::min(workers_, available)));
    }
    SM_ASSIGN_OR_RETURN(
        team_,
        WorkerTeam::Start(
            workers_, [this](int worker) { Work(worker, workers_); }, pool));
    return absl::OkStatus();
  }

  absl::Status Load(const NmWeights& weights, uint32_t used_bits) override {
    weights_ = &weights;
    storage_ = StorageFor(weights.values.type, used_bits);
    Run(&CpuProduct::PackRowGroup);
    if (out_of_memory_) throw std::bad_alloc();
    return absl::OkStatus();
  }

  absl::Status Multiply(const float* input, DType /*type*/, int columns,
                        float* output) override {
    input_ = input;
    columns_ = columns;
    output_ = output;
    sweep_ = Reversed(sweep_);
    Run(&CpuProduct::MultiplyRowGroup);
    return absl::OkStatus();
  }

  int threads() const override { return workers_; }

 private:
  using Task = void (CpuProduct::*)(int row_group);

  // Does `task` for every row group.
  void Run(Task task) {
    task_ = task;
    const WorkerTeam::Turn turn(*team_);
    if (turn.has_workers()) return team_->Run();
    Work(0, 1);
  }

  void Work(int worker, int workers) {
    const ScopedFloatMode mode;
    const auto row_groups = static_cast<int>(row_groups_.size());
    const Range mine = {row_groups * worker / workers,
                        row_groups * (worker + 1) / workers};
    for (int i = 0; i < mine.size(); ++i) {
      (this->*task_)(sweep_ == Sweep::kForwards ? mine.begin + i
                                                : mine.end - 1 - i);
    }
  }

  void PackRowGroup(int row_group) {
    const int top = row_group * kRowsInGroup;
    const Range rows = {top, std::min(top + kRowsInGroup, shape_.rows)};
    // It is the size of the whole matrix that makes 2:4 tiles worth their
    // while.
    const bool two_four = SizeOf(storage_) * shape_.rows * shape_.cols >=
                          kernels_.least_two_four_bytes;
    try {
      const BlockCsr matrix = ToBlocks(*weights_, rows, shape_.cols, storage_);
      const Range all = {0, matrix.rows};
      row_groups_[row_group] = PackedRows(
          matrix, all,
          TileRows(matrix, all,
                   {two_four ? 0 : std::numeric_limits<size_t>::max()}),
          kernels_);
    } catch (const std::bad_alloc&) {
      out_of_memory_ = true;  // Only the caller's thread may throw.
    }
  }

  void MultiplyRowGroup(int row_group) {
    ProductOperands operands;
    operands.input = input_;
    operands.input_stride = shape_.cols;
    operands.initial = zeros_.data();
    operands.output = output_ + ptrdiff_t{row_group} * kRowsInGroup;
    operands.output_stride = shape_.rows;
    row_groups_[row_group].Multiply(operands, columns_, sweep_);
  }

  const NmShape shape_;
  const KernelTable& kernels_;
  std::vector<PackedRows> row_groups_;
  // For a row group's slots: its rows, and for each format less than a strip
  // more.
  const AlignedVector<float> zeros_ =
      AlignedVector<float>(size_t{kRowsInGroup} * (1 + kTileFormats));
  int workers_ = 1;
  Task task_ = nullptr;
  Sweep sweep_ = Sweep::kForwards;

  // For `PackRowGroup`.
  const NmWeights* weights_ = nullptr;
  ElementType storage_ = ElementType::kFloat32;
  std::atomic<bool> out_of_memory_{false};

  // For `MultiplyRowGroup`.
  const float* input_ = nullptr;
  int columns_ = 0;
  float* output_ = nullptr;

  std::unique_ptr<WorkerTeam> team_;  // Last, so that it stops first.
};

}  // namespace

absl::Status NewCpuProduct(NmShape shape, const NmPlacement& placement,
                           const KernelTable& kernels,
                           std::unique_ptr<NmProduct>& product) {
  auto cpu = std::make_unique<CpuProduct>(shape, kernels);
  SM_RETURN_IF_ERROR(cpu->Start(placement));
  product = std::move(cpu);
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal
