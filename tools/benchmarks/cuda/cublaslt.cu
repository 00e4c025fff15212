#include <cublasLt.h>

#include "absl/strings/str_cat.h"
#include "numerics/platform/status_macros.h"
#include "tools/benchmarks/cuda/contestant.h"

namespace sparse_matmul::internal::gpu_benchmark {
namespace {

// What NVIDIA recommends for sm_90.
constexpr size_t kWorkspaceBytes = size_t{32} << 20;
constexpr int kAlgorithms = 8;

absl::Status Check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return absl::OkStatus();
  return absl::InternalError(
      absl::StrCat("cuBLASLt: ", cublasLtGetStatusString(status)));
}

class CublasLt final : public Contestant {
 public:
  ~CublasLt() override {
    if (handle_ != nullptr) cublasLtDestroy(handle_);
  }

  absl::Status Open(Gpu& gpu, const Subject& subject) {
    size_ = subject.size;
    SM_RETURN_IF_ERROR(Check(cublasLtCreate(&handle_)));
    SM_RETURN_IF_ERROR(
        workspace_.Allocate(gpu, Memory::kDevice, kWorkspaceBytes));
    SM_RETURN_IF_ERROR(
        UploadCopies(gpu, subject.dense, subject.copies, weights_));

    SM_RETURN_IF_ERROR(Check(
        cublasLtMatmulDescInit(&product_, CUBLAS_COMPUTE_32F, CUDA_R_32F)));
    // To a column-major library, our rows are the transpose.
    const cublasOperation_t transpose = CUBLAS_OP_T;
    SM_RETURN_IF_ERROR(Check(
        cublasLtMatmulDescSetAttribute(&product_, CUBLASLT_MATMUL_DESC_TRANSA,
                                       &transpose, sizeof(transpose))));
    SM_RETURN_IF_ERROR(Check(
        cublasLtMatrixLayoutInit(&matrix_, CUDA_R_16BF, size_, size_, size_)));
    SM_RETURN_IF_ERROR(Check(cublasLtMatmulPreferenceInit(&preference_)));
    return Check(cublasLtMatmulPreferenceSetAttribute(
        &preference_, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
        &kWorkspaceBytes, sizeof(kWorkspaceBytes)));
  }

  absl::StatusOr<std::vector<Launcher>> Prepare(
      const Operands& operands) override {
    SM_RETURN_IF_ERROR(Check(cublasLtMatrixLayoutInit(
        &columns_, CUDA_R_16BF, size_, operands.batch, size_)));
    cublasLtMatmulHeuristicResult_t offers[kAlgorithms] = {};
    int count = 0;
    SM_RETURN_IF_ERROR(Check(cublasLtMatmulAlgoGetHeuristic(
        handle_, &product_, &matrix_, &columns_, &columns_, &columns_,
        &preference_, kAlgorithms, offers, &count)));
    std::vector<Launcher> launchers;
    for (int i = 0; i < count; ++i) {
      launchers.push_back(
          [this, operands, algorithm = offers[i].algo](int copy) {
            const float one = 1;
            const float zero = 0;
            return Check(cublasLtMatmul(
                handle_, &product_, &one,
                weights_.data() + sizeof(uint16_t) * size_ * size_ * copy,
                &matrix_, operands.input, &columns_, &zero, operands.output,
                &columns_, operands.output, &columns_, &algorithm,
                workspace_.data(), kWorkspaceBytes, operands.stream));
          });
    }
    return launchers;
  }

 private:
  int size_ = 0;
  cublasLtHandle_t handle_ = nullptr;
  cublasLtMatmulDescOpaque_t product_ = {};
  cublasLtMatrixLayoutOpaque_t matrix_ = {};
  // Of both the input and the output.
  cublasLtMatrixLayoutOpaque_t columns_ = {};
  cublasLtMatmulPreferenceOpaque_t preference_ = {};
  GpuBuffer weights_;
  GpuBuffer workspace_;
};

}  // namespace

ContestantOr NewCublasLt(Gpu& gpu, const Subject& subject) {
  auto contestant = std::make_unique<CublasLt>();
  SM_RETURN_IF_ERROR(contestant->Open(gpu, subject));
  return contestant;
}

}  // namespace sparse_matmul::internal::gpu_benchmark
