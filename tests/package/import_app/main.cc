#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

#include "sparse_matmul/import.h"

int main() {
  const std::string text = R"({"in_shape": [1], "layers": [
      {"type": "dense", "shape": [1], "weights": [[[2]], [1]]}]})";
  const auto amp = sparse_matmul::ImportModel(
      std::vector<uint8_t>(text.begin(), text.end()));
  const auto onnx = sparse_matmul::ImportModel(std::vector<uint8_t>{8, 8});
  std::cout << amp.status() << '\n' << onnx.status() << '\n';
  float sample = 3;
  return amp.ok() && absl::IsUnimplemented(onnx.status()) &&
                 amp->model.NewStream()->Step({&sample, 1}, {&sample, 1}) ==
                     sparse_matmul::StepResult::kOk &&
                 sample == 7
             ? 0
             : 1;
}
