// Fuzzes the ONNX importer. The parts of an input are the model, its side file,
// and flags such as "--shape x=1x4", one a line.

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "onnx/onnx_pb.h"
#include "tests/fuzz/convert_and_step.h"
#include "tests/fuzz/harness.h"
#include "tests/fuzz/proto_mutator.h"
#include "tools/cli/onnx_flags.h"
#include "tools/import/onnx/import_onnx.h"

// Older releases of Protobuf log each string that is not UTF-8.
#if __has_include("google/protobuf/stubs/logging.h")
#include "google/protobuf/stubs/logging.h"
#define SM_HAS_LOG_SILENCER
#endif

namespace sparse_matmul::internal {
namespace {

importer::PortOptions ParseFlags(const std::string& lines) {
  importer::PortOptions options;
  for (absl::string_view line : absl::StrSplit(lines, '\n')) {
    if (absl::ConsumePrefix(&line, "--state ")) {
      AddStateFlag(line, options).IgnoreError();
    } else if (absl::ConsumePrefix(&line, "--shape ")) {
      AddShapeFlag(line, options).IgnoreError();
    } else if (absl::ConsumePrefix(&line, "--set ")) {
      AddSetFlag(line, options).IgnoreError();
    } else if (absl::ConsumePrefix(&line, "--time-axis ")) {
      AddTimeAxisFlag(line, options).IgnoreError();
    } else if (absl::ConsumePrefix(&line, "--keep-output ")) {
      AddKeepOutputFlag(line, options).IgnoreError();
    }
  }
  return options;
}

void Fuzz(const std::vector<Bytes>& parts) {
  WriteScratch("dynamo.onnx.data", parts[1]);  // As the seeds name it.
  auto model = ImportOnnx(ScratchPath("model.onnx"), parts[0],
                          ParseFlags(TextOf(parts[2])));
  if (model.ok()) ConvertAndStep(model->graph, parts[0].size());
}

size_t Mutate(uint8_t* data, size_t size, size_t max_size, unsigned int seed) {
  static auto* const kMutator = new ProtoMutator;
#ifdef SM_HAS_LOG_SILENCER
  const google::protobuf::LogSilencer not_utf8;
#endif
  const std::string input = TextOf({data, size});
  const size_t end = std::min(input.find(std::string(kPartSeparator)), size);
  onnx::ModelProto model;
  if (seed % 8 == 0 || !model.ParseFromString(input.substr(0, end))) {
    return LLVMFuzzerMutate(data, size, max_size);
  }
  if (seed % 8 == 1) {
    // The flags are short, so the mutations above seldom reach them.
    const size_t flags = size - SplitParts(data, size, 1).back().size();
    if (flags < max_size) {
      return flags +
             LLVMFuzzerMutate(data + flags, size - flags, max_size - flags);
    }
  }
  kMutator->Mutate(model, seed);
  const std::string mutant = model.SerializeAsString() + input.substr(end);
  if (mutant.size() > max_size) return size;
  std::copy(mutant.begin(), mutant.end(), data);
  return mutant.size();
}

}  // namespace
}  // namespace sparse_matmul::internal

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace internal = sparse_matmul::internal;
  internal::Fuzz(internal::SplitParts(data, size, 3));
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                               unsigned int seed) {
  return sparse_matmul::internal::Mutate(data, size, max_size, seed);
}
