#include <cusparseLt.h>
#include <dlfcn.h>

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "numerics/platform/status_macros.h"
#include "tools/benchmarks/cuda/contestant.h"

// Calls a function of the library, which is too large to carry or to require.
#define SM_CUSPARSELT(name, ...) Call<decltype(name)>(#name, __VA_ARGS__)

namespace sparse_matmul::internal::gpu_benchmark {
namespace {

constexpr float kOne = 1;
constexpr float kZero = 0;
constexpr uint32_t kAlignment = 16;

// Looking a name up is not timed, since a graph replays only the launches.
template <typename Function, typename... Arguments>
absl::Status Call(const char* name, Arguments... arguments) {
  void* const library = dlopen("libcusparseLt.so.0", RTLD_NOW);
  void* const function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) return absl::NotFoundError(dlerror());
  const int status = reinterpret_cast<Function*>(function)(arguments...);
  if (status == CUSPARSE_STATUS_SUCCESS) return absl::OkStatus();
  return absl::InternalError(absl::StrCat(name, " returned ", status));
}

// The plan for one batch, and the weights as it compresses them.
class Product {
 public:
  Product(Gpu& gpu, const cusparseLtHandle_t& handle, const Operands& operands)
      : gpu_(gpu), handle_(&handle), operands_(operands) {}

  ~Product() {
    if (!planned_) return;
    SM_CUSPARSELT(cusparseLtMatmulPlanDestroy, &plan_).IgnoreError();
    SM_CUSPARSELT(cusparseLtMatmulAlgSelectionDestroy, &algorithm_)
        .IgnoreError();
    SM_CUSPARSELT(cusparseLtMatDescriptorDestroy, &columns_).IgnoreError();
    SM_CUSPARSELT(cusparseLtMatDescriptorDestroy, &matrix_).IgnoreError();
  }

  absl::Status Plan(int size) {
    SM_RETURN_IF_ERROR(
        SM_CUSPARSELT(cusparseLtStructuredDescriptorInit, handle_, &matrix_,
                      size, size, size, kAlignment, CUDA_R_16BF,
                      CUSPARSE_ORDER_COL, CUSPARSELT_SPARSITY_50_PERCENT));
    SM_RETURN_IF_ERROR(
        SM_CUSPARSELT(cusparseLtDenseDescriptorInit, handle_, &columns_, size,
                      (operands_.batch + 7) / 8 * 8, size, kAlignment,
                      CUDA_R_16BF, CUSPARSE_ORDER_COL));
    SM_RETURN_IF_ERROR(SM_CUSPARSELT(
        cusparseLtMatmulDescriptorInit, handle_, &product_,
        CUSPARSE_OPERATION_TRANSPOSE, CUSPARSE_OPERATION_NON_TRANSPOSE,
        &matrix_, &columns_, &columns_, &columns_, CUSPARSE_COMPUTE_32F));
    SM_RETURN_IF_ERROR(SM_CUSPARSELT(cusparseLtMatmulAlgSelectionInit, handle_,
                                     &algorithm_, &product_,
                                     CUSPARSELT_MATMUL_ALG_DEFAULT));
    SM_RETURN_IF_ERROR(SM_CUSPARSELT(cusparseLtMatmulPlanInit, handle_, &plan_,
                                     &product_, &algorithm_));
    planned_ = true;
    return absl::OkStatus();
  }

  // The algorithm that wins may lay out weights and workspace in its own way.
  absl::Status Search(const void* dense, int copies) {
    SM_RETURN_IF_ERROR(Provide(dense, 1));
    SM_RETURN_IF_ERROR(SM_CUSPARSELT(cusparseLtMatmulSearch, handle_, &plan_,
                                     &kOne, Weights(0), operands_.input, &kZero,
                                     operands_.output, operands_.output,
                                     workspace_->data(), &operands_.stream, 1));
    SM_RETURN_IF_ERROR(gpu_.Synchronize(operands_.stream));
    return Provide(dense, copies);
  }

  absl::Status Launch(int copy) {
    return SM_CUSPARSELT(cusparseLtMatmul, handle_, &plan_, &kOne,
                         Weights(copy), operands_.input, &kZero,
                         operands_.output, operands_.output, workspace_->data(),
                         &operands_.stream, 1);
  }

 private:
  // Makes the workspace, and compresses the weights, as the plan now wants.
  absl::Status Provide(const void* dense, int copies) {
    size_t bytes = 0;
    SM_RETURN_IF_ERROR(
        SM_CUSPARSELT(cusparseLtMatmulGetWorkspace, handle_, &plan_, &bytes));
    SM_RETURN_IF_ERROR(Allocate(workspace_.emplace(), bytes));
    size_t scratch_bytes = 0;
    SM_RETURN_IF_ERROR(SM_CUSPARSELT(cusparseLtSpMMACompressedSize, handle_,
                                     &plan_, &copy_bytes_, &scratch_bytes));
    copy_bytes_ = (copy_bytes_ + 255) / 256 * 256;
    GpuBuffer scratch;
    SM_RETURN_IF_ERROR(Allocate(scratch, scratch_bytes));
    SM_RETURN_IF_ERROR(Allocate(weights_.emplace(), copy_bytes_ * copies));
    for (int copy = 0; copy < copies; ++copy) {
      SM_RETURN_IF_ERROR(SM_CUSPARSELT(cusparseLtSpMMACompress, handle_, &plan_,
                                       dense, Weights(copy), scratch.data(),
                                       operands_.stream));
    }
    return gpu_.Synchronize(operands_.stream);
  }

  absl::Status Allocate(GpuBuffer& buffer, size_t bytes) const {
    return buffer.Allocate(gpu_, Memory::kDevice, std::max<size_t>(bytes, 1));
  }

  void* Weights(int copy) const {
    return weights_->data() + copy * copy_bytes_;
  }

  Gpu& gpu_;
  const cusparseLtHandle_t* handle_;
  Operands operands_;
  cusparseLtMatDescriptor_t matrix_ = {};
  cusparseLtMatDescriptor_t columns_ = {};
  cusparseLtMatmulDescriptor_t product_ = {};
  cusparseLtMatmulAlgSelection_t algorithm_ = {};
  cusparseLtMatmulPlan_t plan_ = {};
  bool planned_ = false;
  size_t copy_bytes_ = 0;
  std::optional<GpuBuffer> weights_;
  std::optional<GpuBuffer> workspace_;
};

class CusparseLt final : public Contestant {
 public:
  CusparseLt(Gpu& gpu, const Subject& subject)
      : gpu_(gpu), size_(subject.size), copies_(subject.copies) {}

  ~CusparseLt() override {
    product_.reset();
    if (open_) SM_CUSPARSELT(cusparseLtDestroy, &handle_).IgnoreError();
  }

  absl::Status Open(const Subject& subject) {
    // The sizes of its structures change between releases.
    int major = 0;
    int minor = 0;
    SM_RETURN_IF_ERROR(
        SM_CUSPARSELT(cusparseLtGetProperty, MAJOR_VERSION, &major));
    SM_RETURN_IF_ERROR(
        SM_CUSPARSELT(cusparseLtGetProperty, MINOR_VERSION, &minor));
    if (major != CUSPARSELT_VER_MAJOR || minor != CUSPARSELT_VER_MINOR) {
      return absl::NotFoundError(
          absl::StrCat("cuSPARSELt ", major, ".", minor,
                       " is not the release of its header"));
    }
    SM_RETURN_IF_ERROR(SM_CUSPARSELT(cusparseLtInit, &handle_));
    open_ = true;
    return UploadCopies(gpu_, subject.dense, 1, dense_);
  }

  absl::StatusOr<std::vector<Launcher>> Prepare(
      const Operands& operands) override {
    product_.emplace(gpu_, handle_, operands);
    SM_RETURN_IF_ERROR(product_->Plan(size_));
    SM_RETURN_IF_ERROR(product_->Search(dense_.data(), copies_));
    return std::vector<Launcher>{
        [this](int copy) { return product_->Launch(copy); }};
  }

 private:
  Gpu& gpu_;
  int size_;
  int copies_;
  cusparseLtHandle_t handle_ = {};
  bool open_ = false;
  GpuBuffer dense_;
  std::optional<Product> product_;
};

}  // namespace

ContestantOr NewCusparseLt(Gpu& gpu, const Subject& subject) {
  auto contestant = std::make_unique<CusparseLt>(gpu, subject);
  SM_RETURN_IF_ERROR(contestant->Open(subject));
  return contestant;
}

}  // namespace sparse_matmul::internal::gpu_benchmark
