// Fuzzes the reader of TensorFlow Lite files.

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <random>

#include "layers/files/little_endian.h"
#include "tests/fuzz/convert_and_step.h"
#include "tests/fuzz/harness.h"
#include "tools/import/tflite/import_tflite.h"

// Most mutations set one word to a small number, which keeps the tables sound.
size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                               unsigned int seed) {
  constexpr int32_t kNumbers[] = {0,  1,  2,  3,         4,        7,
                                  -1, -2, 64, INT32_MAX, INT32_MIN};
  std::minstd_rand random(seed);
  for (int tries = 0; tries < 20 && size >= 4 && seed % 8 > 0; ++tries) {
    const size_t word = random() % (size / 4);
    if (sparse_matmul::internal::LoadLittleEndian<uint32_t>(data, word) + 1 >
        256)
      continue;
    sparse_matmul::internal::StoreLittleEndian(
        kNumbers[random() % std::size(kNumbers)], data, word);
    return size;
  }
  return LLVMFuzzerMutate(data, size, max_size);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace internal = sparse_matmul::internal;
  internal::importer::PortOptions options;
  // A byte after a file's end changes nothing in it.
  if (size % 2 == 1) options.time_axes = {{"x", 1}};
  const auto model = internal::ImportTflite({data, size}, options);
  if (model.ok()) internal::ConvertAndStep(model->graph, size);
  return 0;
}
