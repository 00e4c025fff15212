// Fuzzes the readers of .nam, RTNeural and GuitarML files.

#include <cstddef>
#include <cstdint>

#include "tests/fuzz/convert_and_step.h"
#include "tests/fuzz/harness.h"
#include "tests/fuzz/mutate_json.h"
#include "tools/import/amps/import_amp.h"

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                               unsigned int seed) {
  return sparse_matmul::internal::MutateJson(data, size, max_size, seed);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace internal = sparse_matmul::internal;
  const auto model =
      internal::ImportAmp({data, size}, static_cast<double>(size % 3) / 2);
  if (model.ok()) internal::ConvertAndStep(model->graph, size);
  return 0;
}
