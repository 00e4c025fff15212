// Runs a model file from C99, or from any language that can call C. It mirrors
// sparse_matmul/model.h; docs/run.md is its manual.
//
// No function throws or aborts, and each accepts null pointers. Paths are
// UTF-8.

#ifndef SPARSE_MATMUL_C_API_H_
#define SPARSE_MATMUL_C_API_H_

#include <stddef.h>
#include <stdint.h>

#include "sparse_matmul/export.h"
#include "sparse_matmul/log.h"

#ifdef __cplusplus
extern "C" {
#endif

// Immutable weights. Threads may share one freely.
typedef struct smm_model smm_model;

// One run of a model: its state, scratch memory and workers. Use it from one
// thread at a time. It may outlive its model. In the child of a fork, which has
// none of its workers, it runs on its caller alone.
typedef struct smm_stream smm_stream;

// Independent streams of one model that step together, and share each read of
// a weight. It is used as a stream is.
typedef struct smm_batch smm_batch;

// A stream of an audio model that takes blocks of any size, as in
// sparse_matmul/block_adapter.h. It is used as a stream is.
typedef struct smm_adapter smm_adapter;

// Worker threads that the app controls, for streams to borrow. Threads may
// share one freely, and streams may outlive it.
typedef struct smm_pool smm_pool;

// The numbers never change.
typedef enum smm_status {
  SMM_OK = 0,
  // A required pointer is null, or an index, name or setting is not valid.
  SMM_INVALID_ARGUMENT = 1,
  // A buffer has the wrong length. Nothing was read or written.
  SMM_WRONG_SIZE = 2,
  // An input, output or state holds NaN or infinity.
  SMM_NOT_FINITE = 3,
  // The file cannot be read, or is not a model that this release can run.
  SMM_LOAD_FAILED = 4,
  // There is not enough memory, or a thread cannot start as asked.
  SMM_OUT_OF_RESOURCES = 5,
  // A fault in this library.
  SMM_INTERNAL_ERROR = 6,
  // The build or the machine has no usable GPU, or the GPU failed.
  SMM_DEVICE_ERROR = 7
} smm_status;

// A static description of `status`. Never null.
SPARSE_MATMUL_EXPORT const char* smm_status_message(smm_status status);

// Functions that make a handle store it in their pointer argument, or store
// null there if they fail. Unless `message` is null they also write the cause,
// or "" on success, cut to `message_size` bytes with the terminator.

SPARSE_MATMUL_EXPORT smm_status smm_model_load(const char* path,
                                               smm_model** model, char* message,
                                               size_t message_size);

// `bytes` is the contents of a model file. It is not kept.
SPARSE_MATMUL_EXPORT smm_status smm_model_load_from_memory(const void* bytes,
                                                           size_t size,
                                                           smm_model** model,
                                                           char* message,
                                                           size_t message_size);

SPARSE_MATMUL_EXPORT void smm_model_destroy(smm_model* model);

// The floats in one step's input, in one step's output, and in a saved state.
// Each is 0 for a null model.
SPARSE_MATMUL_EXPORT size_t smm_model_input_size(const smm_model* model);
SPARSE_MATMUL_EXPORT size_t smm_model_output_size(const smm_model* model);
SPARSE_MATMUL_EXPORT size_t smm_model_state_size(const smm_model* model);

// The steps that pass before the outputs hold the model's first frame. It may
// be a fraction, and is 0 for a null model.
SPARSE_MATMUL_EXPORT double smm_model_latency(const smm_model* model);

// That of the audio which it was made for, in Hz. It is 0 if the model does not
// say, or is null.
SPARSE_MATMUL_EXPORT double smm_model_sample_rate(const smm_model* model);

// Something that a model's source said about it, such as its "loudness". The
// strings are valid until the model is destroyed.
typedef struct smm_metadata {
  const char* key;
  const char* text;  // A number has this too.
  double number;     // NaN if it is not one.
} smm_metadata;

// 0 for a null model.
SPARSE_MATMUL_EXPORT size_t smm_model_metadata_count(const smm_model* model);

// Give an entry, by position or key. A failure leaves `entry` alone.
SPARSE_MATMUL_EXPORT smm_status smm_model_metadata(const smm_model* model,
                                                   size_t index,
                                                   smm_metadata* entry);
SPARSE_MATMUL_EXPORT smm_status smm_model_find_metadata(const smm_model* model,
                                                        const char* key,
                                                        smm_metadata* entry);

// One named input or output.
typedef struct smm_port {
  const char* name;  // Valid until the model is destroyed.
  size_t size;       // Floats in one step.
  size_t offset;     // Where they start in a step's buffer.
} smm_port;

// Each is 0 for a null model.
SPARSE_MATMUL_EXPORT size_t smm_model_input_count(const smm_model* model);
SPARSE_MATMUL_EXPORT size_t smm_model_output_count(const smm_model* model);

// Describe a port, given its position or name. A failure leaves `port` alone.
SPARSE_MATMUL_EXPORT smm_status smm_model_input(const smm_model* model,
                                                size_t index, smm_port* port);
SPARSE_MATMUL_EXPORT smm_status smm_model_output(const smm_model* model,
                                                 size_t index, smm_port* port);
SPARSE_MATMUL_EXPORT smm_status smm_model_find_input(const smm_model* model,
                                                     const char* name,
                                                     smm_port* port);
SPARSE_MATMUL_EXPORT smm_status smm_model_find_output(const smm_model* model,
                                                      const char* name,
                                                      smm_port* port);

// How many threads can run at once, the caller included: the CPUs in its
// affinity mask, or fewer under the CPU quota of a container or any other
// control group. At least 1.
SPARSE_MATMUL_EXPORT int smm_default_threads(void);

// A pool with room for `workers` of the app's threads. It starts none.
SPARSE_MATMUL_EXPORT smm_status smm_pool_create(int workers, smm_pool** pool,
                                                char* message,
                                                size_t message_size);

typedef struct smm_placement {
  int cpu;  // The only CPU that a worker runs on, or -1 to leave that alone.
  int priority;  // Its real-time priority, 1 to 99, or 0 to leave that alone.
} smm_placement;

// A pool that starts a thread for each placement. A priority that the process
// may not use gives SMM_OUT_OF_RESOURCES.
SPARSE_MATMUL_EXPORT smm_status smm_pool_start(const smm_placement* placements,
                                               size_t count, smm_pool** pool,
                                               char* message,
                                               size_t message_size);

// Makes the calling thread a worker until the pool stops. Returns at once if it
// is full or has stopped.
SPARSE_MATMUL_EXPORT void smm_pool_serve(smm_pool* pool);

// Makes every call of smm_pool_serve, present or future, return as soon as no
// step is using it. Does not wait for that.
SPARSE_MATMUL_EXPORT void smm_pool_stop(smm_pool* pool);

// How many calls have run on their caller alone, because the workers had not
// all arrived, or were with another stream, or had stopped. 0 for a null pool.
SPARSE_MATMUL_EXPORT int64_t smm_pool_misses(const smm_pool* pool);

// Stops it too. The app's threads may still be on their way out of
// smm_pool_serve, but not on their way in.
SPARSE_MATMUL_EXPORT void smm_pool_destroy(smm_pool* pool);

// Does all the allocation that stepping needs, and starts any workers.
// `threads` is the most that a step may use, the caller's included.
SPARSE_MATMUL_EXPORT smm_status smm_stream_create(const smm_model* model,
                                                  int threads,
                                                  smm_stream** stream,
                                                  char* message,
                                                  size_t message_size);

// The same, but borrows the workers of `pool`, unless that is null.
SPARSE_MATMUL_EXPORT smm_status smm_stream_create_with_pool(
    const smm_model* model, int threads, const smm_pool* pool,
    smm_stream** stream, char* message, size_t message_size);

SPARSE_MATMUL_EXPORT void smm_stream_destroy(smm_stream* stream);

// A batch of `streams`. `threads` is as above, and `pool` may be null.
SPARSE_MATMUL_EXPORT smm_status smm_batch_create(
    const smm_model* model, int streams, int threads, const smm_pool* pool,
    smm_batch** batch, char* message, size_t message_size);

SPARSE_MATMUL_EXPORT void smm_batch_destroy(smm_batch* batch);

// The model's one input is a hop of samples. The rest is as for a batch.
SPARSE_MATMUL_EXPORT smm_status
smm_adapter_create(const smm_model* model, int threads, const smm_pool* pool,
                   smm_adapter** adapter, char* message, size_t message_size);

SPARSE_MATMUL_EXPORT void smm_adapter_destroy(smm_adapter* adapter);

// As smm_stream_create and smm_batch_create, but the float16, bfloat16 and int8
// 2:4 products run on the calling thread's current GPU. A step may then block,
// or give SMM_DEVICE_ERROR, which leaves what SMM_NOT_FINITE does.
SPARSE_MATMUL_EXPORT smm_status smm_stream_create_cuda(const smm_model* model,
                                                       int threads,
                                                       smm_stream** stream,
                                                       char* message,
                                                       size_t message_size);
SPARSE_MATMUL_EXPORT smm_status smm_batch_create_cuda(const smm_model* model,
                                                      int streams, int threads,
                                                      smm_batch** batch,
                                                      char* message,
                                                      size_t message_size);

// SMM_DEVICE_ERROR and its cause if the last step gave that, or else SMM_OK.
SPARSE_MATMUL_EXPORT smm_status smm_stream_device_status(
    const smm_stream* stream, char* message, size_t message_size);
SPARSE_MATMUL_EXPORT smm_status smm_batch_device_status(const smm_batch* batch,
                                                        char* message,
                                                        size_t message_size);

// On the CPU, the functions below never allocate, take a mutex or log, even
// when they fail. Sizes count floats, and a buffer may be null if its size is
// 0. Inputs and outputs of the same size may share one buffer.

// The threads that a step runs on, the caller's included. 0 for a null stream.
SPARSE_MATMUL_EXPORT int smm_stream_threads(const smm_stream* stream);

// Runs one step. Each buffer holds the model's inputs or outputs end to end.
// After SMM_NOT_FINITE the outputs are meaningless, and so is the state until
// it is reset or restored.
SPARSE_MATMUL_EXPORT smm_status smm_stream_step(smm_stream* stream,
                                                const float* input,
                                                size_t input_size,
                                                float* output,
                                                size_t output_size);

// Runs as many steps as the buffers hold, with exactly the results of running
// each alone. All run even if one is not finite.
SPARSE_MATMUL_EXPORT smm_status smm_stream_run(smm_stream* stream,
                                               const float* inputs,
                                               size_t inputs_size,
                                               float* outputs,
                                               size_t outputs_size);

// Returns the state to what it was before the first step.
SPARSE_MATMUL_EXPORT smm_status smm_stream_reset(smm_stream* stream);

// Any stream of the same model can carry on from a saved state. One that is not
// finite is not restored.
SPARSE_MATMUL_EXPORT smm_status smm_stream_save_state(const smm_stream* stream,
                                                      float* state,
                                                      size_t state_size);
SPARSE_MATMUL_EXPORT smm_status smm_stream_restore_state(smm_stream* stream,
                                                         const float* state,
                                                         size_t state_size);

// Runs a step for each hop that the `size` samples complete. `output` gets as
// many, unless it is null, as it must be if the model's first output is no hop.
SPARSE_MATMUL_EXPORT smm_status smm_adapter_process(smm_adapter* adapter,
                                                    const float* input,
                                                    float* output, size_t size);

// All the outputs of the latest step, until the next call. Null for no adapter.
SPARSE_MATMUL_EXPORT const float* smm_adapter_last_step(
    const smm_adapter* adapter);

// The samples by which the output trails the input. 0 for a null adapter.
SPARSE_MATMUL_EXPORT int smm_adapter_latency(const smm_adapter* adapter);

SPARSE_MATMUL_EXPORT smm_status smm_adapter_reset(smm_adapter* adapter);

// Each is 0 for a null batch.
SPARSE_MATMUL_EXPORT int smm_batch_streams(const smm_batch* batch);
SPARSE_MATMUL_EXPORT int smm_batch_threads(const smm_batch* batch);

// Runs one step of every stream. Each buffer holds what smm_stream_step takes,
// for each stream in turn. One that is not finite does not affect the others.
SPARSE_MATMUL_EXPORT smm_status smm_batch_step(smm_batch* batch,
                                               const float* inputs,
                                               size_t inputs_size,
                                               float* outputs,
                                               size_t outputs_size);

// The rest concern one stream, numbered from zero.

// How it fared in the last step: SMM_OK or SMM_NOT_FINITE.
SPARSE_MATMUL_EXPORT smm_status smm_batch_last_result(const smm_batch* batch,
                                                      int stream);

// As for an smm_stream, with which saved states can be exchanged.
SPARSE_MATMUL_EXPORT smm_status smm_batch_reset(smm_batch* batch, int stream);
SPARSE_MATMUL_EXPORT smm_status smm_batch_save_state(const smm_batch* batch,
                                                     int stream, float* state,
                                                     size_t state_size);
SPARSE_MATMUL_EXPORT smm_status smm_batch_restore_state(smm_batch* batch,
                                                        int stream,
                                                        const float* state,
                                                        size_t state_size);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // SPARSE_MATMUL_C_API_H_
