// Times CudaNmMatrix beside dense cuBLASLt and cuSPARSELt, and checks that all
// three agree.
//
// Each contestant replays a CUDA graph over enough copies of its weights to
// fill the level 2 cache four times, and the median of nine replays counts.
// cuBLASLt gets the best of up to eight algorithms, and cuSPARSELt its own
// search.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <memory>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/numerics/cuda_nm_matrix.h"
#include "sparse_matmul/numerics/float16_types.h"
#include "tools/benchmarks/cuda/contestant.h"
#include "tools/benchmarks/cuda/graph_timer.h"

namespace sparse_matmul::internal::gpu_benchmark {
namespace {

using csrblocksparse::bfloat16;

constexpr int kSizes[] = {4096, 6144, 8192};
constexpr int kLargeBatch = 4096;
constexpr int kBatches[] = {1, 2, 4, 8, 16, 32, 64, 256, kLargeBatch};

// A lap of the copies, even when packed, is this many times the L2 cache.
constexpr int kCacheMultiple = 4;

// Two and a half times the rounding of bfloat16.
constexpr double kTolerance = 1e-2;

std::vector<uint16_t> RandomValues(size_t count, std::mt19937& engine) {
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<uint16_t> values(count);
  for (uint16_t& value : values) value = bfloat16(uniform(engine)).raw_val();
  return values;
}

size_t PackedBytes(size_t size) { return size * size * 9 / 8; }

Subject RandomSubject(int size, int l2_bytes, std::mt19937& engine) {
  constexpr int kNibbles[] = {0x4, 0x8, 0x9, 0xC, 0xD, 0xE};
  const size_t groups = static_cast<size_t>(size) * size / 4;
  Subject subject = {
      size,
      static_cast<int>(size_t{kCacheMultiple} * l2_bytes / PackedBytes(size)) +
          2,
      std::vector<uint16_t>(groups * 4), RandomValues(groups * 2, engine),
      std::vector<uint16_t>(groups / 4)};
  for (size_t group = 0; group < groups; ++group) {
    const int nibble = kNibbles[engine() % 6];
    subject.metadata[group / 4] |= nibble << (group % 4 * 4);
    subject.dense[group * 4 + nibble % 4] = subject.values[group * 2];
    subject.dense[group * 4 + nibble / 4] = subject.values[group * 2 + 1];
  }
  return subject;
}

class Ours final : public Contestant {
 public:
  static ContestantOr New(const Subject& subject) {
    auto ours = std::make_unique<Ours>();
    for (int copy = 0; copy < subject.copies; ++copy) {
      SM_ASSIGN_OR_RETURN(
          CudaNmMatrix matrix,
          CudaNmMatrix::Create({DType::kBfloat16, subject.size, subject.size,
                                subject.values.data(),
                                subject.metadata.data()}));
      ours->copies_.push_back(std::move(matrix));
    }
    return ours;
  }

  absl::StatusOr<std::vector<Launcher>> Prepare(
      const Operands& operands) override {
    CudaNmProduct product;
    product.batch = operands.batch;
    product.input = operands.input;
    product.output = operands.output;
    product.output_type = DType::kBfloat16;
    return std::vector<Launcher>{
        [this, product, stream = operands.stream](int copy) {
          return copies_[copy].Multiply(product, stream);
        }};
  }

 private:
  std::vector<CudaNmMatrix> copies_;
};

struct Result {
  double microseconds = HUGE_VAL;
  std::vector<uint16_t> output;
};

absl::StatusOr<Result> Measure(Gpu& gpu, Contestant& contestant,
                               const Subject& subject,
                               const Operands& operands) {
  Result result;
  // NaN, so that no contestant is credited with another's output.
  result.output.assign(static_cast<size_t>(subject.size) * operands.batch,
                       0xFFFF);
  const size_t bytes = result.output.size() * sizeof(uint16_t);
  SM_RETURN_IF_ERROR(gpu.CopyToDevice(operands.output, result.output.data(),
                                      bytes, operands.stream));
  SM_ASSIGN_OR_RETURN(const auto launchers, contestant.Prepare(operands));
  const int laps = operands.batch == kLargeBatch ? 1 : 20;
  for (const Launcher& launch : launchers) {
    SM_ASSIGN_OR_RETURN(
        const double microseconds,
        TimeProducts(launch, subject.copies, laps, operands.stream));
    result.microseconds = std::min(result.microseconds, microseconds);
  }
  SM_RETURN_IF_ERROR(gpu.CopyToHost(result.output.data(), operands.output,
                                    bytes, operands.stream));
  SM_RETURN_IF_ERROR(gpu.Synchronize(operands.stream));
  return result;
}

// As `Measure`, but fails unless the output is near that of `dense`.
absl::StatusOr<double> MeasureBeside(const Result& dense, Gpu& gpu,
                                     Contestant& contestant,
                                     const Subject& subject,
                                     const Operands& operands) {
  SM_ASSIGN_OR_RETURN(const Result result,
                      Measure(gpu, contestant, subject, operands));
  double error = 0;
  double norm = 0;
  for (size_t i = 0; i < dense.output.size(); ++i) {
    const double expected = static_cast<float>(bfloat16(dense.output[i]));
    const double actual = static_cast<float>(bfloat16(result.output[i]));
    error += (actual - expected) * (actual - expected);
    norm += expected * expected;
  }
  const double relative = std::sqrt(error / norm);
  if (relative < kTolerance) return result.microseconds;
  return absl::InternalError(absl::StrFormat(
      "at size %d and batch %d, the result differs from cuBLASLt's by %g",
      subject.size, operands.batch, relative));
}

absl::Status CompareAtSize(Gpu& gpu, const Subject& subject,
                           std::mt19937& engine) {
  GpuStream stream;
  GpuBuffer input;
  GpuBuffer output;
  const std::vector<uint16_t> columns =
      RandomValues(size_t{kLargeBatch} * subject.size, engine);
  SM_RETURN_IF_ERROR(stream.Open(gpu));
  SM_RETURN_IF_ERROR(UploadCopies(gpu, columns, 1, input));
  SM_RETURN_IF_ERROR(UploadCopies(gpu, columns, 1, output));
  SM_ASSIGN_OR_RETURN(const auto ours, Ours::New(subject));
  SM_ASSIGN_OR_RETURN(const auto cublaslt, NewCublasLt(gpu, subject));
  const ContestantOr cusparselt = NewCusparseLt(gpu, subject);

  for (const int batch : kBatches) {
    const Operands operands = {batch, input.data(), output.data(),
                               stream.get()};
    SM_ASSIGN_OR_RETURN(const Result dense,
                        Measure(gpu, *cublaslt, subject, operands));
    SM_ASSIGN_OR_RETURN(const double time,
                        MeasureBeside(dense, gpu, *ours, subject, operands));
    const absl::StatusOr<double> rival =
        cusparselt.ok()
            ? MeasureBeside(dense, gpu, **cusparselt, subject, operands)
            : cusparselt.status();
    absl::PrintF("%5d %5d %8.2f %8.0f %9.2f %7.2f  %s\n", subject.size, batch,
                 time, PackedBytes(subject.size) / time / 1000,
                 dense.microseconds, dense.microseconds / time,
                 rival.ok() ? absl::StrFormat("%10.2f", *rival)
                            : std::string(rival.status().message()));
    std::fflush(stdout);
  }
  return absl::OkStatus();
}

absl::Status Compare() {
  SM_ASSIGN_OR_RETURN(Gpu* const gpu, OpenGpu());
  SM_ASSIGN_OR_RETURN(const GpuFacts facts, DescribeGpu());
  absl::PrintF(
      "%s, bfloat16. Times are in microseconds, and GB/s counts our weights.\n"
      " size batch     ours     GB/s  cuBLASLt speedup  cuSPARSELt\n",
      facts.name);
  std::mt19937 engine;
  for (const int size : kSizes) {
    SM_RETURN_IF_ERROR(CompareAtSize(
        *gpu, RandomSubject(size, facts.l2_bytes, engine), engine));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace sparse_matmul::internal::gpu_benchmark

int main() {
  const absl::Status status = sparse_matmul::internal::gpu_benchmark::Compare();
  if (status.ok()) return 0;
  absl::FPrintF(stderr, "cuda_benchmark: %s\n", status.message());
  return 1;
}
