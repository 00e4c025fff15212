// The sizes past which input is refused. docs/guarantees.md states them for
// users.

#ifndef LAYERS_LIMITS_H_
#define LAYERS_LIMITS_H_

#include <cstdint>

namespace sparse_matmul::internal {

// Rows or columns of one matrix, and the length of one vector.
inline constexpr int kMaxDimension = 1 << 22;

// Rows times columns of a matrix that is read in dense form.
inline constexpr int64_t kMaxDenseWeights = int64_t{1} << 28;

// The same in all the matrices of a 2:4 product, or in a mask for one.
inline constexpr int64_t kMaxTwoFourWeights = int64_t{1} << 32;

// Floats in all of a model's vectors together, and in those of all the workers
// and streams of a batch. A stream allocates them up to twice for each worker.
inline constexpr int64_t kMaxModelValues = int64_t{1} << 26;

// Nodes in a model. Its inputs, outputs and states each have the same limit.
inline constexpr int kMaxNodes = 1 << 16;

// A model file. FlatBuffers offsets reach a little further, to 2 GiB.
inline constexpr int64_t kMaxModelBytes = 2'000'000'000;

// An array file, and the array that the outputs of a run make.
inline constexpr int64_t kMaxArrayBytes = int64_t{1} << 32;

// Arrays in a checkpoint, and the bytes in a name that its reader joins.
inline constexpr int kMaxNamedArrays = 1 << 16;
inline constexpr int kMaxTensorName = 1024;

// What describes a PyTorch or Keras model, beside its tensors' data: its bytes,
// and its values.
inline constexpr int64_t kMaxDescriptionBytes = int64_t{1} << 26;
inline constexpr int64_t kMaxDescriptionValues = int64_t{1} << 21;

// The JSON at the start of a .safetensors file.
inline constexpr int64_t kMaxSafetensorsHeaderBytes = int64_t{1} << 24;

// The axes of an imported tensor, and the elements of one that is computed from
// smaller ones.
inline constexpr int kMaxImportRank = 16;
inline constexpr int64_t kMaxImportTensor = int64_t{1} << 24;

// The inputs, and the outputs, among which a model's state is sought.
inline constexpr int kMaxImportPorts = 512;

// Steps that one imported layer may reach back along the time axis.
inline constexpr int64_t kMaxImportHistory = int64_t{1} << 15;

// A file that an app imports as it runs.
inline constexpr int64_t kMaxAppImportBytes = int64_t{1} << 28;

// An amplifier file: its bytes; its JSON values, and the floats in its history;
// and the items of any list or object but the weights.
inline constexpr int64_t kMaxAmpBytes = int64_t{1} << 26;
inline constexpr int64_t kMaxAmpValues = int64_t{1} << 21;
inline constexpr int kMaxAmpItems = 1024;

// Its model: the channels of a layer, the samples that all its layers reach
// back, its weights as if dense, and the multiplications that settle it.
inline constexpr int kMaxAmpChannels = 1024;
inline constexpr int kMaxAmpReach = 1 << 17;
inline constexpr int64_t kMaxAmpWeights = int64_t{1} << 23;
inline constexpr int64_t kMaxAmpSettling = int64_t{1} << 35;

// Workers in one layer or stream.
inline constexpr int kMaxThreads = 1024;

// In one StreamBatch.
inline constexpr int kMaxStreams = 4096;

}  // namespace sparse_matmul::internal

#endif  // LAYERS_LIMITS_H_
