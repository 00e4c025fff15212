#include "sparse_matmul/c_api.h"

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "layers/limits.h"
#include "layers/model/c_handles.h"
#include "sparse_matmul/block_adapter.h"
#include "sparse_matmul/model.h"
#include "sparse_matmul/threading/worker_pool.h"

struct smm_stream {
  sparse_matmul::Stream stream;
};

struct smm_batch {
  sparse_matmul::StreamBatch batch;
};

struct smm_adapter {
  sparse_matmul::BlockAdapter adapter;
};

struct smm_pool {
  sparse_matmul::WorkerPool pool;
};

namespace {

using sparse_matmul::Model;
using sparse_matmul::PortInfo;
using sparse_matmul::StepResult;
using sparse_matmul::WorkerPool;
using sparse_matmul::internal::Create;
using sparse_matmul::internal::IsBuffer;
using sparse_matmul::internal::Message;
using Ports = absl::Span<const PortInfo>;

Ports Inputs(const smm_model* model) {
  return model == nullptr ? Ports() : model->model.inputs();
}

Ports Outputs(const smm_model* model) {
  return model == nullptr ? Ports() : model->model.outputs();
}

smm_status PortAt(Ports ports, size_t index, smm_port* port) {
  if (index >= ports.size() || port == nullptr) return SMM_INVALID_ARGUMENT;
  const PortInfo& info = ports[index];
  *port = {info.name.c_str(), static_cast<size_t>(info.size),
           static_cast<size_t>(info.offset)};
  return SMM_OK;
}

smm_status PortNamed(Ports ports, const char* name, smm_port* port) {
  if (name == nullptr) return SMM_INVALID_ARGUMENT;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (ports[i].name == name) return PortAt(ports, i, port);
  }
  return SMM_INVALID_ARGUMENT;
}

smm_status CopyEntry(const sparse_matmul::MetadataEntry* from,
                     smm_metadata* to) {
  if (from == nullptr || to == nullptr) return SMM_INVALID_ARGUMENT;
  *to = {from->key.c_str(), from->text.c_str(),
         from->number.value_or(std::numeric_limits<double>::quiet_NaN())};
  return SMM_OK;
}

bool HasStream(const smm_batch* batch, int stream) {
  return stream >= 0 && stream < smm_batch_streams(batch);
}

sparse_matmul::StreamOptions Options(int threads, const smm_pool* pool) {
  return {threads, false, pool == nullptr ? nullptr : &pool->pool};
}

sparse_matmul::StreamOptions CudaOptions(int threads) {
  return {threads, false, nullptr, sparse_matmul::Device::kCuda};
}

smm_status DeviceStatus(const absl::Status* status, Message message) {
  if (status == nullptr)
    return message.Report(SMM_INVALID_ARGUMENT, "a required pointer is null");
  return message.Report(status->ok() ? SMM_OK : SMM_DEVICE_ERROR,
                        status->message());
}

smm_status ToStatus(StepResult result) {
  switch (result) {
    case StepResult::kOk:
      return SMM_OK;
    case StepResult::kWrongSize:
      return SMM_WRONG_SIZE;
    case StepResult::kNotFinite:
      return SMM_NOT_FINITE;
    case StepResult::kDeviceError:
      return SMM_DEVICE_ERROR;
  }
  return SMM_INTERNAL_ERROR;
}

}  // namespace

const char* smm_status_message(smm_status status) {
  switch (status) {
    case SMM_OK:
      return "success";
    case SMM_INVALID_ARGUMENT:
      return "an argument is null or not valid";
    case SMM_WRONG_SIZE:
      return "a buffer has the wrong length";
    case SMM_NOT_FINITE:
      return "an input, output or state holds NaN or infinity";
    case SMM_LOAD_FAILED:
      return "the model cannot be loaded";
    case SMM_OUT_OF_RESOURCES:
      return "out of memory or threads";
    case SMM_INTERNAL_ERROR:
      return "internal error";
    case SMM_DEVICE_ERROR:
      return "the GPU is missing or has failed";
  }
  return "unknown status";
}

smm_status smm_model_load(const char* path, smm_model** model, char* message,
                          size_t message_size) {
  return Create(path != nullptr, [&] { return Model::Load(path); },
                SMM_LOAD_FAILED, model, {message, message_size});
}

smm_status smm_model_load_from_memory(const void* bytes, size_t size,
                                      smm_model** model, char* message,
                                      size_t message_size) {
  const auto load = [&] {
    return Model::LoadFromMemory({static_cast<const uint8_t*>(bytes), size});
  };
  return Create(IsBuffer(bytes, size), load, SMM_LOAD_FAILED, model,
                {message, message_size});
}

void smm_model_destroy(smm_model* model) { delete model; }

size_t smm_model_input_size(const smm_model* model) {
  return model == nullptr ? 0 : model->model.input_size();
}

size_t smm_model_output_size(const smm_model* model) {
  return model == nullptr ? 0 : model->model.output_size();
}

size_t smm_model_state_size(const smm_model* model) {
  return model == nullptr ? 0 : model->model.state_size();
}

double smm_model_latency(const smm_model* model) {
  return model == nullptr ? 0 : model->model.latency();
}

double smm_model_sample_rate(const smm_model* model) {
  return model == nullptr ? 0 : model->model.sample_rate();
}

size_t smm_model_metadata_count(const smm_model* model) {
  return model == nullptr ? 0 : model->model.metadata().size();
}

smm_status smm_model_metadata(const smm_model* model, size_t index,
                              smm_metadata* entry) {
  if (index >= smm_model_metadata_count(model)) return SMM_INVALID_ARGUMENT;
  return CopyEntry(&model->model.metadata()[index], entry);
}

smm_status smm_model_find_metadata(const smm_model* model, const char* key,
                                   smm_metadata* entry) {
  if (model == nullptr || key == nullptr) return SMM_INVALID_ARGUMENT;
  return CopyEntry(model->model.FindMetadata(key), entry);
}

size_t smm_model_input_count(const smm_model* model) {
  return Inputs(model).size();
}

size_t smm_model_output_count(const smm_model* model) {
  return Outputs(model).size();
}

smm_status smm_model_input(const smm_model* model, size_t index,
                           smm_port* port) {
  return PortAt(Inputs(model), index, port);
}

smm_status smm_model_output(const smm_model* model, size_t index,
                            smm_port* port) {
  return PortAt(Outputs(model), index, port);
}

smm_status smm_model_find_input(const smm_model* model, const char* name,
                                smm_port* port) {
  return PortNamed(Inputs(model), name, port);
}

smm_status smm_model_find_output(const smm_model* model, const char* name,
                                 smm_port* port) {
  return PortNamed(Outputs(model), name, port);
}

int smm_default_threads(void) { return sparse_matmul::DefaultThreads(); }

smm_status smm_pool_create(int workers, smm_pool** pool, char* message,
                           size_t message_size) {
  return Create(true, [&] { return WorkerPool::ForAppThreads(workers); },
                SMM_INVALID_ARGUMENT, pool, {message, message_size});
}

smm_status smm_pool_start(const smm_placement* placements, size_t count,
                          smm_pool** pool, char* message, size_t message_size) {
  const auto start = [&]() -> absl::StatusOr<WorkerPool> {
    if (count >= sparse_matmul::internal::kMaxThreads)
      return absl::InvalidArgumentError("too many workers for a pool");
    std::vector<sparse_matmul::WorkerPlacement> all(count);
    for (size_t i = 0; i < count; ++i) {
      all[i] = {placements[i].cpu, placements[i].priority};
    }
    absl::StatusOr<WorkerPool> started = WorkerPool::Start(all);
    if (!absl::IsPermissionDenied(started.status())) return started;
    return absl::ResourceExhaustedError(started.status().message());
  };
  return Create(IsBuffer(placements, count), start, SMM_INVALID_ARGUMENT, pool,
                {message, message_size});
}

void smm_pool_serve(smm_pool* pool) {
  if (pool != nullptr) pool->pool.Serve();
}

void smm_pool_stop(smm_pool* pool) {
  if (pool != nullptr) pool->pool.Stop();
}

int64_t smm_pool_misses(const smm_pool* pool) {
  return pool == nullptr ? 0 : pool->pool.misses();
}

void smm_pool_destroy(smm_pool* pool) { delete pool; }

smm_status smm_stream_create(const smm_model* model, int threads,
                             smm_stream** stream, char* message,
                             size_t message_size) {
  return smm_stream_create_with_pool(model, threads, nullptr, stream, message,
                                     message_size);
}

smm_status smm_stream_create_with_pool(const smm_model* model, int threads,
                                       const smm_pool* pool,
                                       smm_stream** stream, char* message,
                                       size_t message_size) {
  return Create(model != nullptr,
                [&] { return model->model.NewStream(Options(threads, pool)); },
                SMM_INVALID_ARGUMENT, stream, {message, message_size});
}

void smm_stream_destroy(smm_stream* stream) { delete stream; }

int smm_stream_threads(const smm_stream* stream) {
  return stream == nullptr ? 0 : stream->stream.threads();
}

smm_status smm_stream_step(smm_stream* stream, const float* input,
                           size_t input_size, float* output,
                           size_t output_size) {
  if (stream == nullptr || !IsBuffer(input, input_size) ||
      !IsBuffer(output, output_size)) {
    return SMM_INVALID_ARGUMENT;
  }
  return ToStatus(
      stream->stream.Step({input, input_size}, {output, output_size}));
}

smm_status smm_stream_run(smm_stream* stream, const float* inputs,
                          size_t inputs_size, float* outputs,
                          size_t outputs_size) {
  if (stream == nullptr || !IsBuffer(inputs, inputs_size) ||
      !IsBuffer(outputs, outputs_size)) {
    return SMM_INVALID_ARGUMENT;
  }
  return ToStatus(
      stream->stream.Run({inputs, inputs_size}, {outputs, outputs_size}));
}

smm_status smm_stream_reset(smm_stream* stream) {
  if (stream == nullptr) return SMM_INVALID_ARGUMENT;
  stream->stream.Reset();
  return SMM_OK;
}

smm_status smm_stream_save_state(const smm_stream* stream, float* state,
                                 size_t state_size) {
  if (stream == nullptr || !IsBuffer(state, state_size)) {
    return SMM_INVALID_ARGUMENT;
  }
  return ToStatus(stream->stream.SaveState({state, state_size}));
}

smm_status smm_stream_restore_state(smm_stream* stream, const float* state,
                                    size_t state_size) {
  if (stream == nullptr || !IsBuffer(state, state_size)) {
    return SMM_INVALID_ARGUMENT;
  }
  return ToStatus(stream->stream.RestoreState({state, state_size}));
}

smm_status smm_batch_create(const smm_model* model, int streams, int threads,
                            const smm_pool* pool, smm_batch** batch,
                            char* message, size_t message_size) {
  const auto make = [&] {
    return model->model.NewBatch(streams, Options(threads, pool));
  };
  return Create(model != nullptr, make, SMM_INVALID_ARGUMENT, batch,
                {message, message_size});
}

void smm_batch_destroy(smm_batch* batch) { delete batch; }

smm_status smm_stream_create_cuda(const smm_model* model, int threads,
                                  smm_stream** stream, char* message,
                                  size_t message_size) {
  const auto make = [&] {
    return model->model.NewStream(CudaOptions(threads));
  };
  return Create(model != nullptr, make, SMM_DEVICE_ERROR, stream,
                {message, message_size});
}

smm_status smm_batch_create_cuda(const smm_model* model, int streams,
                                 int threads, smm_batch** batch, char* message,
                                 size_t message_size) {
  const auto make = [&] {
    return model->model.NewBatch(streams, CudaOptions(threads));
  };
  return Create(model != nullptr, make, SMM_DEVICE_ERROR, batch,
                {message, message_size});
}

smm_status smm_stream_device_status(const smm_stream* stream, char* message,
                                    size_t message_size) {
  return DeviceStatus(
      stream == nullptr ? nullptr : &stream->stream.device_status(),
      {message, message_size});
}

smm_status smm_batch_device_status(const smm_batch* batch, char* message,
                                   size_t message_size) {
  return DeviceStatus(
      batch == nullptr ? nullptr : &batch->batch.device_status(),
      {message, message_size});
}

int smm_batch_streams(const smm_batch* batch) {
  return batch == nullptr ? 0 : batch->batch.streams();
}

int smm_batch_threads(const smm_batch* batch) {
  return batch == nullptr ? 0 : batch->batch.threads();
}

smm_status smm_batch_step(smm_batch* batch, const float* inputs,
                          size_t inputs_size, float* outputs,
                          size_t outputs_size) {
  if (batch == nullptr || !IsBuffer(inputs, inputs_size) ||
      !IsBuffer(outputs, outputs_size)) {
    return SMM_INVALID_ARGUMENT;
  }
  return ToStatus(
      batch->batch.Step({inputs, inputs_size}, {outputs, outputs_size}));
}

smm_status smm_batch_last_result(const smm_batch* batch, int stream) {
  if (!HasStream(batch, stream)) return SMM_INVALID_ARGUMENT;
  return ToStatus(batch->batch.LastResult(stream));
}

smm_status smm_batch_reset(smm_batch* batch, int stream) {
  if (!HasStream(batch, stream)) return SMM_INVALID_ARGUMENT;
  return ToStatus(batch->batch.Reset(stream));
}

smm_status smm_batch_save_state(const smm_batch* batch, int stream,
                                float* state, size_t state_size) {
  if (!HasStream(batch, stream) || !IsBuffer(state, state_size)) {
    return SMM_INVALID_ARGUMENT;
  }
  return ToStatus(batch->batch.SaveState(stream, {state, state_size}));
}

smm_status smm_batch_restore_state(smm_batch* batch, int stream,
                                   const float* state, size_t state_size) {
  if (!HasStream(batch, stream) || !IsBuffer(state, state_size)) {
    return SMM_INVALID_ARGUMENT;
  }
  return ToStatus(batch->batch.RestoreState(stream, {state, state_size}));
}

smm_status smm_adapter_create(const smm_model* model, int threads,
                              const smm_pool* pool, smm_adapter** adapter,
                              char* message, size_t message_size) {
  return Create(model != nullptr,
                [&] {
                  return sparse_matmul::BlockAdapter::Create(
                      model->model, Options(threads, pool));
                },
                SMM_INVALID_ARGUMENT, adapter, {message, message_size});
}

void smm_adapter_destroy(smm_adapter* adapter) { delete adapter; }

smm_status smm_adapter_process(smm_adapter* adapter, const float* input,
                               float* output, size_t size) {
  if (adapter == nullptr || !IsBuffer(input, size)) return SMM_INVALID_ARGUMENT;
  return ToStatus(adapter->adapter.Process(
      {input, size}, {output, output == nullptr ? 0 : size}));
}

const float* smm_adapter_last_step(const smm_adapter* adapter) {
  return adapter == nullptr ? nullptr : adapter->adapter.last_step().data();
}

int smm_adapter_latency(const smm_adapter* adapter) {
  return adapter == nullptr ? 0 : adapter->adapter.latency();
}

smm_status smm_adapter_reset(smm_adapter* adapter) {
  if (adapter == nullptr) return SMM_INVALID_ARGUMENT;
  adapter->adapter.Reset();
  return SMM_OK;
}
