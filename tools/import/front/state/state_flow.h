// What the structure of a graph says about state. Inputs and outputs are given
// by their places in the graph's lists.

#ifndef TOOLS_IMPORT_FRONT_STATE_STATE_FLOW_H_
#define TOOLS_IMPORT_FRONT_STATE_STATE_FLOW_H_

#include <bitset>
#include <cstddef>
#include <vector>

#include "layers/limits.h"
#include "tools/import/front/translation.h"

namespace sparse_matmul::internal::importer {

using PortSet = std::bitset<kMaxImportPorts>;

class StateFlow {
 public:
  explicit StateFlow(const Translation& model);

  // The outputs that depend on an input.
  const PortSet& reached(size_t input) const { return reached_[input]; }

  // The outputs that hold what became of an input as the state of a recurrent
  // layer, or as a buffer that is shifted and refilled.
  const PortSet& updates(size_t input) const { return updates_[input]; }

  // Whether the input, and one that the output depends on, reach one output.
  bool AreConnected(size_t input, size_t output) const {
    return (reached_[input] & siblings_[output]).any();
  }

  // Whether more than one input reaches the output.
  bool HasSeveralSources(size_t output) const { return several_[output]; }

  // Whether the output is tanh or ReLU of a sum, one of whose terms is a matrix
  // times the input. A plain RNN cell is so, but so may any other layer be.
  bool EndsPlainCell(size_t input, size_t output) const {
    return plain_cells_[output][input];
  }

  // Whether two outputs always hold the same numbers.
  bool AreEqual(size_t a, size_t b) const { return first_[a] == first_[b]; }

 private:
  std::vector<PortSet> reached_;
  std::vector<PortSet> updates_;
  // For each output, all that its inputs reach.
  std::vector<PortSet> siblings_;
  PortSet several_;
  std::vector<PortSet> plain_cells_;  // For each output, the inputs.
  std::vector<size_t> first_;         // The first output that equals each.
};

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_STATE_STATE_FLOW_H_
