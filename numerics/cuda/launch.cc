#include "numerics/cuda/launch.h"

namespace sparse_matmul::internal::cuda {
namespace {

// With less to do, a block would spend longer on adding sums than it saves.
constexpr int kMinStagesOfSplit = 4;

// Splits the depth until about every multiprocessor has a block.
LaunchPlan PlanShape(const GpuTraits& gpu, int index, int rows, int slabs_deep,
                     int batch) {
  const ThreadBlockShape& shape = kBlockShapes[index];
  const int stages = slabs_deep / shape.depth_warps();
  LaunchPlan plan = {index, 1,
                     int64_t{DivideRoundingUp(rows, shape.rows())} *
                         DivideRoundingUp(batch, shape.columns())};
  while (plan.blocks < gpu.multiprocessors * 3 / 4 &&
         plan.split * 2 <= gpu.max_split &&
         plan.split * 2 * kMinStagesOfSplit <= stages) {
    plan.split *= 2;
    plan.blocks *= 2;
  }
  return plan;
}

}  // namespace

LaunchPlan PlanLaunch(const GpuTraits& gpu, int rows, int slabs_deep,
                      int batch) {
  int index = 0;
  while (index + 1 < kShapeCount && kBlockShapes[index].columns() < batch) {
    ++index;
  }
  LaunchPlan plan = PlanShape(gpu, index, rows, slabs_deep, batch);
  while (index > 0 && plan.blocks < gpu.multiprocessors / 2) {
    plan = PlanShape(gpu, --index, rows, slabs_deep, batch);
  }
  return plan;
}

}  // namespace sparse_matmul::internal::cuda
