// Steps a model from C++. Reads each step's inputs from standard input as text,
// and prints its outputs on one line.
//
//   echo 1 2 3 | step_cpp model.smm

#include <cstddef>
#include <cstdlib>
#include <iostream>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "sparse_matmul/model.h"

namespace {

using sparse_matmul::Model;
using sparse_matmul::StepResult;
using sparse_matmul::Stream;

int Fail(absl::string_view cause) {
  std::cerr << "step_cpp: " << cause << '\n';
  return EXIT_FAILURE;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: step_cpp MODEL < numbers.txt\n";
    return 2;
  }

  const absl::StatusOr<Model> model = Model::Load(argv[1]);
  if (!model.ok()) return Fail(model.status().message());
  absl::StatusOr<Stream> stream = model->NewStream();
  if (!stream.ok()) return Fail(stream.status().message());

  std::vector<float> input(model->input_size());
  std::vector<float> output(model->output_size());
  size_t filled = 0;
  while (std::cin >> input[filled]) {
    if (++filled < input.size()) continue;
    filled = 0;

    if (stream->Step(input, absl::MakeSpan(output)) != StepResult::kOk) {
      return Fail("an output is NaN or infinite");
    }

    for (size_t i = 0; i < output.size(); ++i) {
      std::cout << output[i] << (i + 1 < output.size() ? ' ' : '\n');
    }
  }
  if (!std::cin.eof()) {
    return Fail("the input holds something that is not a number");
  }
  if (filled != 0) return Fail("the input ends in the middle of a step");
  return EXIT_SUCCESS;
}
