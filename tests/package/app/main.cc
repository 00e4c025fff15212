// An app that uses each part of the layer API once, steps format_1.smm, and
// prints the ISA if every result is right, whatever the compiler's flags.

#include <array>
#include <cmath>
#include <iostream>
#include <string>

#include "sparse_matmul/sparse_matmul.h"

namespace {

namespace csr = csrblocksparse;

constexpr int kSize = 67;
constexpr int kThreads = 2;

// Two layers on two threads, with no barrier between them.
template <typename T>
bool SlicedLayersWork() {
  auto first = csr::CreateConstantLayer<T, T>(kSize, 8, -1, 0.125F);
  auto second = csr::CreateConstantLayer<T, T>(kSize, kSize, -1, 0.25F);
  first.PrepareForThreads(kThreads);
  second.PrepareForThreads(kThreads);
  if (!second.SliceForThreads(first).ok()) return false;

  csr::CacheAlignedVector<T> input(8);
  csr::CacheAlignedVector<T> hidden(kSize);
  csr::CacheAlignedVector<float> storage(kSize + 1);
  csr::MutableVectorView<float> output(storage.data() + 1, kSize, 1);
  input.FillOnes();
  csr::LaunchOnThreadsWithBarrier(
      kThreads, [&](csr::SpinBarrier* barrier, int tid) {
        first.SpMM_bias(input, &hidden, /*relu=*/true, tid);
        second.SpMM_bias(hidden, &output, /*relu=*/false, tid, barrier);
      });
  for (int row = 0; row < kSize; ++row) {
    if (output[row] != 0.25F * 2 * kSize + 1) return false;
  }
  return true;
}

// Terms of zero leave the update gate half open and the candidate at zero.
bool GatesWork() {
  const float terms[3] = {};
  float state = 1;
  csr::GruGates<float, float>().GruWithARInput(0, 1, 1, terms, terms, &state);
  return state == 0.5F;
}

// These also need the libraries that the package links privately.
bool LoadersReportErrors() {
  csr::SparseLinearLayer<float, float> layer;
  return !csr::LoadSparseLayer("absent_", /*zipped=*/true, &layer).ok() &&
         !sparse_matmul::Model::LoadFromMemory({}).ok();
}

// The outputs are worked out from tests/layers/model/format_1_graph.h.
bool ModelWorks(const std::string& path) {
  const auto model = sparse_matmul::Model::Load(path);
  if (!model.ok()) return false;
  auto stream = model->NewStream({kThreads, true});
  if (!stream.ok()) return false;
  using Output = std::array<float, 3>;
  for (const Output& expected :
       {Output{1.25F, 3.5F, 18.5F}, Output{4.875F, 11.0625F, 18.5F}}) {
    Output output{};
    if (stream->Step({1, 0, 0, 0, 0, 1, 0}, absl::MakeSpan(output)) !=
        sparse_matmul::StepResult::kOk) {
      return false;
    }
    for (size_t i = 0; i < output.size(); ++i) {
      if (std::abs(output[i] - expected[i]) > 0.01F) return false;
    }
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: app MODEL\n";
    return 2;
  }
  const absl::StatusOr<std::string> isa = sparse_matmul::ActiveIsa();
  if (!isa.ok()) {
    std::cerr << isa.status().message() << "\n";
    return 1;
  }
  if (!(SlicedLayersWork<float>() && SlicedLayersWork<csr::fp16>() &&
        SlicedLayersWork<csr::fixed16<4>>() && GatesWork() &&
        LoadersReportErrors() && ModelWorks(argv[1]))) {
    std::cerr << "Wrong results on " << *isa << "\n";
    return 1;
  }
  std::cout << "Right results on " << *isa << "\n";
  return 0;
}
