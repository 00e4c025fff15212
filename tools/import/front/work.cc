#include "tools/import/front/work.h"

#include <cstdint>
#include <vector>

#include "layers/limits.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal::importer {
namespace {

constexpr int64_t kMaxVisits = int64_t{16} * kMaxNodes;
constexpr int64_t kSpareElements = 4 * kMaxImportTensor;
// Exporters copy weights a few times over, as they reorder gates.
constexpr int64_t kCopiesOfWeights = 16;
constexpr int64_t kReadsOfElement = 16;

}  // namespace

int64_t CountNewElements(const std::vector<Tensor>& outputs) {
  int64_t elements = 0;
  for (const Tensor& output : outputs) {
    if (output.data.use_count() == 1) elements += output.size();
  }
  return elements;
}

absl::Status CheckWork(const Work& work, int64_t stored_elements) {
  const int64_t elements = kSpareElements + kCopiesOfWeights * stored_elements;
  if (work.elements > elements || work.reads > kReadsOfElement * elements ||
      work.visits > kMaxVisits) {
    return absl::ResourceExhaustedError(
        "the model is too large once its loops and constants are expanded");
  }
  return absl::OkStatus();
}

absl::Status CountVisit(int64_t elements, int64_t stored_elements,
                        const Emitter& emitter, Work& work) {
  work.elements += elements;
  ++work.visits;
  SM_RETURN_IF_ERROR(CheckWork(work, stored_elements));
  return emitter.CheckLimits();
}

}  // namespace sparse_matmul::internal::importer
