// What the user says about a model's inputs and outputs.

#ifndef TOOLS_IMPORT_FRONT_PORT_OPTIONS_H_
#define TOOLS_IMPORT_FRONT_PORT_OPTIONS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace sparse_matmul::internal::importer {

struct PortOptions {
  // An input, and the output that feeds it at the next step (--state).
  // With no output, the input is data.
  std::vector<std::pair<std::string, std::string>> states;
  // An input, and its shape in one step (--shape).
  std::vector<std::pair<std::string, std::vector<int64_t>>> shapes;
  // An input, and its elements or one number for them all (--set).
  std::vector<std::pair<std::string, std::vector<double>>> constants;
  // An input, and its axis to stream along, which counts from the end if it is
  // negative (--time-axis). With no axis, each step stands alone.
  std::vector<std::pair<std::string, std::optional<int>>> time_axes;
  // The only data outputs that are wanted, if there are any (--keep-output).
  std::vector<std::string> kept_outputs;
};

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_PORT_OPTIONS_H_
