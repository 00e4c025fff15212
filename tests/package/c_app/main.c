// An app in C that steps format_1.smm twice, and checks the outputs against
// those worked out from tests/layers/model/format_1_graph.h.

#include <stdio.h>

#include "sparse_matmul/c_api.h"

static int StepsRightly(smm_stream* stream) {
  static const float kInput[7] = {1, 0, 0, 0, 0, 1, 0};
  static const float kExpected[2][3] = {{1.25F, 3.5F, 18.5F},
                                        {4.875F, 11.0625F, 18.5F}};
  for (int step = 0; step < 2; ++step) {
    float output[3];
    if (smm_stream_step(stream, kInput, 7, output, 3) != SMM_OK) return 0;
    for (int i = 0; i < 3; ++i) {
      const float error = output[i] - kExpected[step][i];
      if (error < -0.01F || error > 0.01F) return 0;
    }
  }
  return 1;
}

int main(int argc, char** argv) {
  char message[256] = "usage: c_app MODEL";
  smm_model* model = NULL;
  smm_stream* stream = NULL;
  const int loaded =
      argc == 2 &&
      smm_model_load(argv[1], &model, message, sizeof message) == SMM_OK &&
      smm_stream_create(model, 1, &stream, message, sizeof message) == SMM_OK;
  const int right = loaded && StepsRightly(stream);
  if (!loaded) puts(message);
  puts(right ? "Right results" : "Wrong results");
  smm_stream_destroy(stream);
  smm_model_destroy(model);
  return right ? 0 : 1;
}
