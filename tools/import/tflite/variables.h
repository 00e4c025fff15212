// What a model keeps from one invocation to the next, as the graph's states.

#ifndef TOOLS_IMPORT_TFLITE_VARIABLES_H_
#define TOOLS_IMPORT_TFLITE_VARIABLES_H_

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer::tflite_reader {

class Variables {
 public:
  // Only those that are `assigned` become states, if that is known.
  explicit Variables(std::optional<std::set<std::string>> assigned)
      : assigned_(std::move(assigned)) {}

  // A constant that stands for the variable of this name.
  Tensor HandleOf(const std::string& name);
  absl::StatusOr<std::string> NameOf(const Tensor& handle) const;

  // While this is set, `Assign` gives initial values.
  void set_initialising(bool on) { initialising_ = on; }

  // With a `shape`, it starts at zero unless it has an initial value.
  absl::StatusOr<Tensor> Read(const Context& context, const std::string& name,
                              const std::optional<Shape>& shape = std::nullopt);
  absl::Status Assign(const Context& context, const std::string& name,
                      const Tensor& value);

  int64_t assignments() const { return assignments_; }

  // Hands each state's last value to the next step.
  void Finish(Emitter& emitter) const;

 private:
  struct Variable {
    std::optional<Tensor> initial;
    std::optional<Tensor> state;  // If it was read before it was assigned.
    std::optional<Tensor> latest;
  };

  std::optional<std::set<std::string>> assigned_;
  std::vector<std::string> names_;  // By handle.
  std::map<std::string, Variable> variables_;
  bool initialising_ = false;
  int64_t assignments_ = 0;
};

}  // namespace sparse_matmul::internal::importer::tflite_reader

#endif  // TOOLS_IMPORT_TFLITE_VARIABLES_H_
