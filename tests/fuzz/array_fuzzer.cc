// Fuzzes arrays, single matrices and Lyra's. The first part of an input names a
// form, and the rest depend on it:
//
//   npy       weights and a bias, for `convert`
//   header    the header and the data of weights, which get the right prefix
//   file      a .npz or Matrix Market file, for `convert`
//   scipy     the .npy files of SciPy's format, shape, data and two indices
//   sequence  a .npy or .npz file, for `run`
//   raw       Lyra's weights, mask and bias
//   gz        the same, in files named ".gz"
//   deflate   the same, which get compressed, with the right checksums

#include <zlib.h>

#include <string>
#include <utility>
#include <vector>

#include "layers/files/little_endian.h"
#include "layers/model/file/model_file.h"
#include "layers/model/graph/graph_builder.h"
#include "sparse_matmul/internal/require.h"
#include "sparse_matmul/model.h"
#include "sparse_matmul/sparse_matmul.h"
#include "tests/fuzz/convert_and_step.h"
#include "tests/fuzz/harness.h"
#include "tools/cli/sequence_files.h"
#include "tools/import/arrays/npy.h"
#include "tools/import/import.h"

namespace sparse_matmul::internal {
namespace {

void Convert(const SourceOptions& options, size_t choice) {
  auto model = Import(options);
  if (model.ok()) ConvertAndStep(model->graph, choice);
}

Bytes NpyFile(const Bytes& header, const Bytes& data) {
  Bytes file = {0x93, 'N', 'U', 'M', 'P', 'Y', 2, 0, 0, 0, 0, 0};
  StoreLittleEndian(static_cast<uint32_t>(header.size()), &file[8]);
  file.insert(file.end(), header.begin(), header.end());
  file.insert(file.end(), data.begin(), data.end());
  return file;
}

Model ModelOfTwoInputs() {
  GraphBuilder builder;
  builder.AddInput("a", 1);
  builder.AddOutput("y", builder.AddInput("b", 2));
  const Graph graph = std::move(builder).Finish().value();
  return Model::LoadFromMemory(SerializeModel(graph).value()).value();
}

void ReadInputs(const Bytes& file) {
  static const auto* const kModel = new Model(ModelOfTwoInputs());
  const auto sequence =
      ReadSequence({WriteScratch("inputs", file)}, kModel->inputs());
  if (!sequence.ok()) return;
  Require(sequence->steps.values.size() ==
              3 * static_cast<size_t>(sequence->steps.shape[0]),
          "a sequence does not have the values that its shape says");
}

// Without the archive, whose checksums would stop most changes.
void ReadScipy(const std::vector<Bytes>& parts, size_t choice) {
  const std::vector<std::string> names[] = {{"format"},
                                            {"shape"},
                                            {"data"},
                                            {"indptr", "row", "offsets"},
                                            {"indices", "col"}};
  NamedArrays arrays;
  for (size_t i = 0; i < std::size(names); ++i) {
    const auto array = ParseAnyNpy(parts[i + 1]);
    if (!array.ok()) return;
    for (const std::string& name : names[i]) arrays[name] = *array;
  }
  SourceOptions options;
  options.weights_in_memory = std::move(arrays);
  Convert(options, choice);
}

void WriteLyraFile(const std::string& name, const Bytes& bytes, bool deflate) {
  const std::string path = WriteScratch(name, bytes);
  if (!deflate) return;
  gzFile file = gzopen(path.c_str(), "wb1");
  gzfwrite(bytes.data(), 1, bytes.size(), file);
  Require(gzclose(file) == Z_OK, "cannot write a gzip file");
}

template <typename Weight, typename Rhs, typename Disk>
void LoadAndMultiply(const std::string& prefix, bool zipped) {
  using Sum = typename csrblocksparse::TypeOfProduct<Weight, Rhs>::type;
  csrblocksparse::SparseLinearLayer<Weight, Rhs> layer;
  if (!csrblocksparse::LoadSparseLayer<Weight, Rhs, Disk>(prefix, zipped,
                                                          &layer)
           .ok()) {
    return;
  }
  csrblocksparse::CacheAlignedVector<Rhs> input(layer.cols());
  csrblocksparse::CacheAlignedVector<Sum> output(layer.rows());
  input.FillOnes();
  layer.SpMM_bias(input, &output);
}

void ReadLyra(const std::vector<Bytes>& parts, bool zipped, bool deflate,
              size_t choice) {
  using Fixed = csrblocksparse::fixed16<4>;
  const std::string prefix = zipped ? "zipped_" : "plain_";
  const std::string suffix = zipped ? ".raw.gz" : ".raw";
  WriteLyraFile(prefix + "weights" + suffix, parts[1], deflate);
  WriteLyraFile(prefix + "fixed16_weights" + suffix, parts[1], deflate);
  WriteLyraFile(prefix + "mask" + suffix, parts[2], deflate);
  WriteLyraFile(prefix + "bias" + suffix, parts[3], deflate);
  SourceOptions options;
  options.weights = ScratchPath(prefix);
  Convert(options, choice);
  LoadAndMultiply<csrblocksparse::bfloat16, float, float>(options.weights,
                                                          zipped);
  LoadAndMultiply<Fixed, Fixed, float>(options.weights, zipped);
  LoadAndMultiply<Fixed, Fixed, Fixed>(options.weights, zipped);
}

void Fuzz(const std::vector<Bytes>& parts, size_t choice) {
  const std::string form = TextOf(parts[0]);
  SourceOptions options;
  if (form == "npy") {
    options.weights = WriteScratch("weights.npy", parts[1]);
    if (!parts[2].empty()) options.bias = WriteScratch("bias.npy", parts[2]);
    Convert(options, choice);
  } else if (form == "header") {
    const Bytes file = NpyFile(parts[1], parts[2]);
    options.weights = WriteScratch("weights.npy", file);
    Convert(options, choice);
    ReadInputs(file);
  } else if (form == "file") {
    options.weights = WriteScratch("weights.mtx", parts[1]);
    Convert(options, choice);
  } else if (form == "scipy") {
    ReadScipy(parts, choice);
  } else if (form == "sequence") {
    ReadInputs(parts[1]);
  } else if (form == "raw" || form == "gz" || form == "deflate") {
    ReadLyra(parts, form != "raw", form == "deflate", choice);
  }
}

}  // namespace
}  // namespace sparse_matmul::internal

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace internal = sparse_matmul::internal;
  internal::Fuzz(internal::SplitParts(data, size, 6), size);
  return 0;
}
