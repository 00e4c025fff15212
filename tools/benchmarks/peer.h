// What `compare_benchmark` needs from another runtime: a shared library that
// exports these three C functions. It should export nothing else, because Lyra
// has our own namespace.

#ifndef TOOLS_BENCHMARKS_PEER_H_
#define TOOLS_BENCHMARKS_PEER_H_

extern "C" {

struct PeerWork {
  // What one step is:
  //  * "product": ReLU of `weights` times `columns` vectors, plus a bias, with
  //    outputs of the sum's type. Several threads end it with a barrier.
  //  * "barrier": a barrier alone.
  //  * "step": a step of the model in the folder `path`, which holds
  //    input.npy, and model.onnx or model.npz.
  //  * "run": `columns` samples through the amplifier file `path`. They are
  //    taken in rotation from the `cols` floats of `weights`.
  //  * "sample": a sampling step of the WaveGRU vocoder whose weights are in
  //    `path`/vocoder, given its conditioning for speech.
  //  * "frame": all that the same vocoder does to turn one frame of features
  //    into 40 ms of audio.
  const char* task;
  const char* type;  // "float32", "fixed16" or "int8".
  const char* path;

  int threads;
  const int* cpus;  // One for each thread. The first is the caller's.

  // Row-major, and zero in the pruned blocks.
  const float* weights;
  int rows;
  int cols;
  int block_height;
  int block_width;
  int columns;
};

#pragma GCC visibility push(default)

// Returns null for work that the peer cannot do. Keeps no pointer from `work`.
void* PeerOpen(const PeerWork* work);

// Runs `warm_up` steps and then `steps` more, and returns the seconds that the
// latter took. Leaves no thread running.
double PeerRun(void* handle, int warm_up, int steps);

void PeerClose(void* handle);

#pragma GCC visibility pop

}  // extern "C"

#endif  // TOOLS_BENCHMARKS_PEER_H_
