// Checks that a module's code does with its states what a stream does: each
// recurrent layer gets back its own from the step before.

#ifndef TOOLS_IMPORT_PYTORCH_FEEDBACK_H_
#define TOOLS_IMPORT_PYTORCH_FEEDBACK_H_

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "tools/import/pytorch/things.h"

namespace sparse_matmul::internal::pytorch {

class Feedback {
 public:
  // A layer's place in the order of calls, and whether its cells are meant.
  using State = std::pair<int, bool>;

  // The layer `name` starts `state` from `given`. If it takes a whole sequence,
  // it may do that afresh, since a stream is one sequence.
  void Read(const std::string& name, State state, const Thing& given,
            bool takes_one_step);
  void Store(const std::string& attribute, State state);
  void Return(State state);

  absl::Status Check() const;

 private:
  struct Reading {
    std::string layer;
    State state;
    Thing given;
    bool takes_one_step;
  };

  std::vector<Reading> readings_;
  std::map<std::string, State> stored_;
  std::set<State> returned_;
};

}  // namespace sparse_matmul::internal::pytorch

#endif  // TOOLS_IMPORT_PYTORCH_FEEDBACK_H_
