#include "tests/layers/model/numpy_answers.h"

#include <cmath>
#include <fstream>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace sparse_matmul::internal {

void ExpectNumpysAnswers(
    absl::FunctionRef<double(const Unary&, double)> unary,
    absl::FunctionRef<double(BinaryFunction, double, double)> binary,
    double relative_error) {
  std::ifstream file(TESTDATA_DIR "/numpy_answers.txt");
  std::set<std::pair<std::string, int>> functions;
  for (std::string line; std::getline(file, line);) {
    const std::vector<std::string> words = absl::StrSplit(line, ' ');
    const int function = std::stoi(words[1]);
    const double first = std::stod(words[2]);
    const double actual =
        words[0] == "1"
            ? unary({static_cast<UnaryFunction>(function), 0.25F, 3}, first)
            : binary(static_cast<BinaryFunction>(function), first,
                     std::stod(words[3]));
    const double answer = std::stod(words.back());
    const double error =
        std::isfinite(answer) ? relative_error * std::abs(answer) : 0;
    EXPECT_THAT(actual, testing::NanSensitiveDoubleNear(answer, error)) << line;
    functions.emplace(words[0], function);
  }
  EXPECT_EQ(functions.size(), kUnaryFunctions + kBinaryFunctions);
}

}  // namespace sparse_matmul::internal
