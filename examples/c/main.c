// Steps a model from C. Reads each step's inputs from standard input as text,
// and prints its outputs on one line.
//
//   echo 1 2 3 | step_c model.smm

#include <stdio.h>
#include <stdlib.h>

#include "sparse_matmul/c_api.h"

// Returns null, or what went wrong.
static const char* StepThroughInput(smm_stream* stream, float* input,
                                    size_t input_size, float* output,
                                    size_t output_size) {
  size_t filled = 0;
  while (scanf("%f", &input[filled]) == 1) {
    if (++filled < input_size) continue;
    filled = 0;

    const smm_status status =
        smm_stream_step(stream, input, input_size, output, output_size);
    if (status != SMM_OK) return smm_status_message(status);

    for (size_t i = 0; i < output_size; ++i) {
      printf("%g%c", output[i], i + 1 < output_size ? ' ' : '\n');
    }
  }
  if (!feof(stdin)) return "the input holds something that is not a number";
  return filled == 0 ? NULL : "the input ends in the middle of a step";
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fputs("usage: step_c MODEL < numbers.txt\n", stderr);
    return 2;
  }

  char message[1024];
  smm_model* model = NULL;
  smm_stream* stream = NULL;
  if (smm_model_load(argv[1], &model, message, sizeof message) != SMM_OK ||
      smm_stream_create(model, 1, &stream, message, sizeof message) != SMM_OK) {
    fprintf(stderr, "step_c: %s\n", message);
    smm_model_destroy(model);
    return EXIT_FAILURE;
  }

  const size_t input_size = smm_model_input_size(model);
  const size_t output_size = smm_model_output_size(model);
  float* input = calloc(input_size, sizeof *input);
  float* output = calloc(output_size, sizeof *output);
  const char* error =
      input == NULL || output == NULL
          ? "out of memory"
          : StepThroughInput(stream, input, input_size, output, output_size);
  if (error != NULL) fprintf(stderr, "step_c: %s\n", error);

  free(output);
  free(input);
  smm_stream_destroy(stream);
  smm_model_destroy(model);
  return error == NULL ? EXIT_SUCCESS : EXIT_FAILURE;
}
