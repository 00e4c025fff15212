// An app that opens no file. It steps the 2x3 layer that `convert --emit-c`
// wrote to layer.c, and prints the outputs.

#include <stdio.h>

#include "sparse_matmul/c_api.h"

extern const unsigned char layer_smm[];
extern const size_t layer_smm_size;

int main(void) {
  const float input[3] = {1, 1, 1};
  float output[2];
  smm_model* model = NULL;
  smm_stream* stream = NULL;
  // After a failure the handles are null, which the next call reports.
  smm_model_load_from_memory(layer_smm, layer_smm_size, &model, NULL, 0);
  smm_stream_create(model, 1, &stream, NULL, 0);
  const smm_status status = smm_stream_step(stream, input, 3, output, 2);
  if (status == SMM_OK) printf("%g %g\n", output[0], output[1]);
  smm_stream_destroy(stream);
  smm_model_destroy(model);
  return status;
}
