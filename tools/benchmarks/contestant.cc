#include "tools/benchmarks/contestant.h"

#include <map>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/isa.h"
#include "sparse_matmul/layers/loaders.h"
#include "tools/benchmarks/baselines.h"
#include "tools/benchmarks/peer_trial.h"
#include "tools/benchmarks/pinned_workers.h"
#include "tools/benchmarks/products.h"
#include "tools/benchmarks/streams.h"

namespace sparse_matmul::internal {
namespace {

absl::StatusOr<Trial> TheirTrial(const Contestant& c,
                                 const std::vector<float>& data) {
  std::vector<int> cpus(c.threads);
  for (int tid = 0; tid < c.threads; ++tid) cpus[tid] = CpuOf(tid);
  return PeerTrial(c.peer, {c.task.c_str(), c.type.c_str(), c.path.c_str(),
                            c.threads, cpus.data(), data.data(), c.rows,
                            static_cast<int>(data.size() / c.rows),
                            c.block_height, c.block_width, c.count});
}

absl::StatusOr<Trial> MatrixTrial(const Contestant& c, bool fixed16,
                                  const std::vector<float>& data) {
  const MaskedMatrix matrix(c.rows, static_cast<int>(data.size() / c.rows),
                            /*mask=*/data.data(), data.data());
  const Work work = {fixed16 ? ElementType::kFixed16 : ElementType::kFloat32,
                     c.count, c.threads,
                     c.task == "chain_sliced" ? Sync::kSliced : Sync::kBarrier};
  if (c.task == "product") return ProductTrial(matrix, work);
  if (c.task == "chain_barrier" || c.task == "chain_sliced") {
    return ChainTrial(matrix, work);
  }
  if (c.task != "eigen_sparse" && c.task != "eigen_dense") {
    return Invalid("there is no task '", c.task, "'");
  }
  SM_RETURN_IF_ERROR(EigenIsa().status());
  return c.task == "eigen_sparse" ? EigenSparseTrial(matrix, work)
                                  : EigenDenseTrial(matrix, work);
}

absl::StatusOr<Trial> OurTrial(const Contestant& c,
                               const std::vector<float>& data) {
  if (c.task == "barrier") return BarrierTrial(c.threads);
  if (c.task == "read") return ReadTrial(c.count, c.threads);
  if (c.task == "load") return LoadTrial(c.path);
  const auto work = [&] {
    return StreamWork{c.path, data, c.threads, c.count};
  };
  if (c.task == "step") return StepTrial(work());
  if (c.task == "batch") return BatchTrial(work());
  if (c.task == "run") return RunTrial(work());

  const bool fixed16 = c.type == "fixed16";
  if (!fixed16 && c.type != "float32") {
    return Invalid("the type must be float32 or fixed16, not '", c.type, "'");
  }
  if (c.task == "sample") return SamplerTrial(work(), fixed16);
  return MatrixTrial(c, fixed16, data);
}

}  // namespace

absl::Status Assign(const std::string& assignment, Contestant& contestant) {
  Contestant& c = contestant;
  const std::map<std::string, std::string*> texts = {
      {"peer", &c.peer}, {"task", &c.task}, {"type", &c.type},
      {"isa", &c.isa},   {"path", &c.path}, {"data", &c.data}};
  const std::map<std::string, int*> numbers = {
      {"rows", &c.rows},
      {"block_height", &c.block_height},
      {"block_width", &c.block_width},
      {"threads", &c.threads},
      {"count", &c.count}};
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(assignment, absl::MaxSplits('=', 1));
  if (const auto text = texts.find(parts.first); text != texts.end()) {
    *text->second = parts.second;
    return absl::OkStatus();
  }
  const auto number = numbers.find(parts.first);
  if (number == numbers.end()) return Invalid(assignment, ": unknown field");
  if (!absl::SimpleAtoi(parts.second, number->second) || *number->second < 1) {
    return Invalid(assignment, ": not a positive whole number");
  }
  return absl::OkStatus();
}

absl::StatusOr<Trial> MakeTrial(const Contestant& contestant) {
  std::vector<float> data;
  if (!contestant.data.empty()) {
    SM_RETURN_IF_ERROR(
        csrblocksparse::ReadArrayFromFile(contestant.data, &data));
  }
  if (data.size() % contestant.rows != 0) {
    return Invalid(contestant.data, ": not a matrix of ", contestant.rows,
                   " rows");
  }
  if (!contestant.peer.empty()) return TheirTrial(contestant, data);

  SM_ASSIGN_OR_RETURN(const std::string active, ActiveIsa());
  if (!contestant.isa.empty()) SM_RETURN_IF_ERROR(ForceIsa(contestant.isa));
  absl::StatusOr<Trial> trial = OurTrial(contestant, data);
  SM_RETURN_IF_ERROR(ForceIsa(active));
  return trial;
}

}  // namespace sparse_matmul::internal
