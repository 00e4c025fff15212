// Replays kept models through the C API, and compares every bit.
//
//   replay STEM...
//
// STEM.smm and STEM.bits are as in tests/layers/model/pinned. The working
// folder must also hold a model under the name below.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sparse_matmul/c_api.h"
#ifdef HAS_AMPS
#include "sparse_matmul/c_import.h"
#endif

static const char kUtf8Name[] = "\xE6\xA8\xA1\xE5\x9E\x8B \xC3\xA9.smm";

enum { kMostFloats = 1 << 17, kTextSize = 1024 };
static float kept[kMostFloats];
static float results[kMostFloats];
static char text[kTextSize];

static void Expect(int condition, const char* subject, const char* promise) {
  if (condition) return;
  (void)fprintf(stderr, "%s: expected %s. %s\n", subject, promise, text);
  exit(1);
}

static const char* Join(const char* stem, const char* ending) {
  static char path[kTextSize];
  (void)snprintf(path, sizeof path, "%s%s", stem, ending);
  return path;
}

static void Replay(const char* stem) {
  FILE* file = fopen(Join(stem, ".bits"), "rb");
  Expect(file != NULL, stem, "its bits");
  const size_t count = fread(kept, sizeof(float), kMostFloats, file);
  (void)fclose(file);

  smm_model* model = NULL;
  smm_stream* stream = NULL;
  Expect(
      smm_model_load(Join(stem, ".smm"), &model, text, kTextSize) == SMM_OK &&
          smm_stream_create(model, 2, &stream, text, kTextSize) == SMM_OK,
      stem, "a stream");
  const size_t in = smm_model_input_size(model);
  const size_t out = smm_model_output_size(model);
  const size_t state = smm_model_state_size(model);
  const size_t steps = (count - state) / (in + out);
  Expect(
      steps > 0 &&
          smm_stream_run(stream, kept, steps * in, results, steps * out) ==
              SMM_OK &&
          smm_stream_save_state(stream, results + steps * out, state) == SMM_OK,
      stem, "it to run");
  Expect(memcmp((const void*)results, (const void*)(kept + steps * in),
                (steps * out + state) * sizeof(float)) == 0,
         stem, "the kept bits");
  smm_stream_destroy(stream);
  smm_model_destroy(model);
}

static void CountErrors(smm_log_level level, const char* line, void* count) {
  *(int*)count += level == SMM_LOG_ERROR && strcmp(line, "") != 0;
}

static void CheckPathsAndTheLog(void) {
  int errors = 0;
  smm_model* model = NULL;
  smm_set_log_callback(CountErrors, &errors);
  Expect(smm_model_load(kUtf8Name, &model, text, kTextSize) == SMM_OK,
         "a UTF-8 path", "it to open");
  smm_model_destroy(model);
  Expect(
      smm_model_load(kUtf8Name + 1, &model, text, kTextSize) == SMM_LOAD_FAILED,
      "a path that is not UTF-8", "a refusal");
  Expect(errors == 1, "the log", "one error");
  smm_set_log_callback(NULL, NULL);
}

#ifdef HAS_AMPS
static void CheckImport(void) {
  const char amp[] =
      "{\"version\": \"0.5.4\", \"architecture\": \"Linear\", \"config\": "
      "{\"receptive_field\": 1, \"bias\": true}, \"weights\": [2, 0.5]}";
  smm_model* model = NULL;
  smm_stream* stream = NULL;
  // The parser throws, within the library.
  Expect(smm_model_import_from_memory(amp, strlen(amp) - 1, 1, &model, text,
                                      kTextSize) == SMM_LOAD_FAILED,
         "a truncated amplifier", "a refusal");
  float sample = 0.25F;
  Expect(smm_model_import_from_memory(amp, strlen(amp), 1, &model, text,
                                      kTextSize) == SMM_OK &&
             smm_stream_create(model, 1, &stream, text, kTextSize) == SMM_OK &&
             smm_stream_step(stream, &sample, 1, &sample, 1) == SMM_OK &&
             sample == 1,
         "an amplifier", "2 x + 0.5");
  smm_stream_destroy(stream);
  smm_model_destroy(model);
}
#endif

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) Replay(argv[i]);
  CheckPathsAndTheLog();
#ifdef HAS_AMPS
  CheckImport();
#endif
  printf("The same bits in %d models\n", argc - 1);
  return 0;
}
