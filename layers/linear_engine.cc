#include "sparse_matmul/internal/linear_engine.h"

#include <algorithm>
#include <iostream>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "layers/limits.h"
#include "layers/linear_share.h"
#include "layers/partition.h"
#include "numerics/kernels/kernel_table.h"
#include "sparse_matmul/internal/require.h"
#include "sparse_matmul/threading/sharded_array.h"
#include "threading/debug_rings.h"
#include "threading/exchange.h"
#include "threading/private_pages.h"

namespace sparse_matmul::internal {
namespace {

ShardedArray AllocateShards(const std::vector<LinearShare>& shares) {
  size_t floats = 0;
  for (const LinearShare& share : shares)
    floats = std::max(floats, share.scratch_size());
  return PrivatePages(static_cast<int>(shares.size()), floats);
}

}  // namespace

struct LinearEngine::Plan {
  std::shared_ptr<const LinearWeights> weights =
      std::make_shared<LinearWeights>();
  std::vector<int> split_points = {0, 0};
  std::vector<LinearShare> shares;
  bool sliced = false;

  int workers() const { return static_cast<int>(split_points.size()) - 1; }
};

struct LinearEngine::Workspace {
  explicit Workspace(const Plan& plan)
      : shards(AllocateShards(plan.shares)), scratch(plan.shares.size()) {
    for (int i = 0; i < plan.workers(); ++i) {
      plan.shares[i].LayOut(shards.values<float>(i).data(), scratch[i]);
    }
    if (!plan.sliced) return;
    std::vector<Exchange::Role> roles;
    roles.reserve(plan.shares.size());
    for (const LinearShare& share : plan.shares) roles.push_back(share.role());
    exchange.emplace(roles);
  }

  ShardedArray shards;
  std::vector<LinearShare::Scratch> scratch;
  std::optional<Exchange> exchange;
};

LinearEngine::LinearEngine() = default;

LinearEngine::LinearEngine(LinearWeights weights) {
  Require(weights.bias.size() == static_cast<size_t>(weights.matrix.rows),
          "The bias needs one value for each row");
  Replan(std::make_shared<LinearWeights>(std::move(weights)), 1, {});
}

LinearEngine::LinearEngine(const LinearEngine& other)
    : plan_(other.plan_),
      workspace_(plan_ ? std::make_unique<Workspace>(*plan_) : nullptr) {}

LinearEngine::LinearEngine(LinearEngine&& other) noexcept = default;

LinearEngine& LinearEngine::operator=(LinearEngine other) noexcept {
  plan_ = std::move(other.plan_);
  workspace_ = std::move(other.workspace_);
  return *this;
}

LinearEngine::~LinearEngine() = default;

const LinearEngine::Plan& LinearEngine::plan() const {
  static const Plan* const kEmpty = new Plan;
  return plan_ ? *plan_ : *kEmpty;
}

const LinearWeights& LinearEngine::weights() const { return *plan().weights; }

const std::vector<int>& LinearEngine::split_points() const {
  return plan().split_points;
}

size_t LinearEngine::bytes() const {
  return weights().matrix.bytes() + weights().bias.size() * sizeof(uint32_t);
}

void LinearEngine::Print() const {
  const BlockCsr& matrix = weights().matrix;
  std::cout << absl::StrFormat(
      "%dx%d %s layer, %dx%d blocks, %.1f%% dense, %d bytes, %d thread(s)%s\n",
      matrix.rows, matrix.cols, NameOf(matrix.type), matrix.block.height,
      matrix.block.width, 100 * matrix.density(), bytes(), plan().workers(),
      plan().sliced ? ", sliced" : "");
}

void LinearEngine::Prepare(int workers) {
  if (workers < 1 || workers > kMaxThreads) {
    Fail(absl::StrCat("A layer runs on 1 to ", kMaxThreads, " threads, not ",
                      workers)
             .c_str());
  }
  Replan(plan().weights, workers, {});
}

absl::Status LinearEngine::SliceAfter(const LinearEngine& producer) {
  const BlockCsr& source = producer.weights().matrix;
  if (source.rows != weights().matrix.cols) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot slice a layer with ", weights().matrix.cols,
                     " inputs after one with ", source.rows, " outputs"));
  }
  return Slice(producer.split_points(), source.block.height);
}

void LinearEngine::SliceAtOrDie(const std::vector<int>& split_points) {
  // Block heights are powers of two, and two of those give the same number of
  // block rows only if it is one, where they mean the same.
  const int cols = weights().matrix.cols;
  const int block_rows = split_points.empty() ? 0 : split_points.back();
  int height = 1;
  while (height < cols && DivideRoundingUp(cols, height) > block_rows) {
    height *= 2;
  }
  const absl::Status status = Slice(split_points, height);
  if (!status.ok()) Fail(std::string(status.message()).c_str());
}

absl::Status LinearEngine::Slice(const std::vector<int>& split_points,
                                 int block_height) {
  const int workers = plan().workers();
  const int cols = weights().matrix.cols;
  if (static_cast<int>(split_points.size()) != workers + 1) {
    return absl::InvalidArgumentError(absl::StrCat(
        "cannot slice a layer prepared for ", workers, " thread(s) at ",
        split_points.size(), " split points; prepare both layers alike"));
  }
  if (split_points.front() != 0 ||
      !std::is_sorted(split_points.begin(), split_points.end()) ||
      split_points.back() != DivideRoundingUp(cols, block_height)) {
    return absl::InvalidArgumentError(
        absl::StrCat("the split points ", absl::StrJoin(split_points, ", "),
                     " do not rise from 0 to the number of block rows in ",
                     cols, " inputs"));
  }
  std::vector<Range> own_columns(workers);
  for (int worker = 0; worker < workers; ++worker) {
    own_columns[worker] =
        RowsOfWorker(split_points, worker, block_height, cols);
  }
  // A lone worker has nobody to wait for.
  if (workers > 1) Replan(plan().weights, workers, own_columns);
  return absl::OkStatus();
}

void LinearEngine::DoubleBlockHeight() {
  const auto& [matrix, input, sum, bias] = weights();
  Require(matrix.block.height < kMaxDimension, "The blocks are too tall");
  const BlockShape block = {2 * matrix.block.height, matrix.block.width};
  Replan(std::make_shared<LinearWeights>(LinearWeights{
             Submatrix(matrix, {0, matrix.rows}, {0, matrix.cols}, block),
             input, sum, bias}),
         plan().workers(), {});
}

LinearEngine LinearEngine::Part(Range rows, Range cols, bool with_bias) const {
  const auto& [matrix, input, sum, bias] = weights();
  std::vector<uint32_t> part_bias(rows.size());
  if (with_bias) {
    std::copy_n(bias.begin() + rows.begin, rows.size(), part_bias.begin());
  }
  return LinearEngine({Submatrix(matrix, rows, cols, matrix.block), input, sum,
                       std::move(part_bias)});
}

void LinearEngine::Run(const LinearCall& call) const {
  if (plan_ == nullptr) return;
  const BlockCsr& matrix = plan_->weights->matrix;
  Require(0 <= call.worker && call.worker < plan_->workers(),
          "tid is not below the count given to PrepareForThreads");
  Require(call.input_rows >= matrix.cols, "rhs has too few rows");
  Require(call.output_rows >= matrix.rows, "out has too few rows");
  Require(call.input != call.output || call.input == nullptr,
          "A layer cannot run in place");
  const LinearShare& share = plan_->shares[call.worker];
  LinearShare::Scratch& scratch = workspace_->scratch[call.worker];
  Exchange* const exchange =
      workspace_->exchange.has_value() ? &*workspace_->exchange : nullptr;
  if (Watching(kWatchSpans | kWatchSaturation))
    return share.RunWatched(call, scratch, exchange);
  share.Run(call, scratch, exchange);
}

void LinearEngine::Replan(std::shared_ptr<const LinearWeights> weights,
                          int workers, const std::vector<Range>& own_columns) {
  auto plan = std::make_shared<Plan>();
  plan->weights = std::move(weights);
  const BlockCsr& matrix = plan->weights->matrix;
  const KernelTable& kernels = ActiveKernelsOrDie();
  Partition partition =
      TileAndSplit(matrix, workers, TilingHintsFor(kernels, matrix.type));
  plan->split_points = std::move(partition.split_points);
  plan->sliced = !own_columns.empty();
  plan->shares.reserve(workers);
  for (int worker = 0; worker < workers; ++worker) {
    plan->shares.emplace_back(
        *plan->weights,
        RowsOfWorker(plan->split_points, worker, matrix.block.height,
                     matrix.rows),
        std::move(partition.lanes[worker]),
        plan->sliced ? std::optional(own_columns[worker]) : std::nullopt,
        kernels);
  }
  workspace_ = std::make_unique<Workspace>(*plan);
  plan_ = std::move(plan);
}

}  // namespace sparse_matmul::internal
