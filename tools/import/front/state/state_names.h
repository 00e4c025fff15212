// What the name of an input or output says about state.

#ifndef TOOLS_IMPORT_FRONT_STATE_STATE_NAMES_H_
#define TOOLS_IMPORT_FRONT_STATE_STATE_NAMES_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal::importer {

struct PortName {
  explicit PortName(absl::string_view name);

  // Whether it says that it is state, or belongs to another step.
  bool recurs() const { return is_state || is_earlier || is_later; }

  std::vector<std::string> words;  // In lower case: "cacheIn3" has three.
  std::vector<std::string> stem;   // Without such words as "in" and "next".
  bool is_state = false;           // As "h0" and "conv_cache" are.
  bool is_often_state = false;     // As "z1" and "buffer" are.
  bool is_earlier = false;         // As "prev_y" is.
  bool is_later = false;           // As "new_y" is.
  bool is_parameter = false;       // As "fc.bias" is.
  bool is_signal = false;          // As "audio_in" and "y" are.
};

// Without the ".1" that TorchScript puts after the names of its arguments.
std::vector<PortName> InputNames(const std::vector<Port>& inputs);

// Whether they differ only in numbers, as "cache_0" and "cache_1" do.
bool AreInOneSeries(const PortName& a, const PortName& b);

// Whether both are named like state, and say nothing else that differs. So
// "att_cache" and "r_att_cache" are, but not "state" and "target_state".
bool NameOneState(const PortName& input, const PortName& output);

enum class NameMatch {
  kNone,
  kSameStem,  // As "past_key" and "present_key".
  kExtended,  // As "past_key" and "new_past_key".
};

NameMatch CompareNames(const PortName& input, const PortName& output);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_STATE_STATE_NAMES_H_
