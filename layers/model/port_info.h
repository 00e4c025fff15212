// A graph's inputs and outputs, as the public API describes them.

#ifndef LAYERS_MODEL_PORT_INFO_H_
#define LAYERS_MODEL_PORT_INFO_H_

#include <vector>

#include "layers/model/graph/graph.h"
#include "sparse_matmul/model.h"

namespace sparse_matmul::internal {

// `ports` are the graph's inputs or its outputs.
inline std::vector<PortInfo> InfoOf(const Graph& graph,
                                    const std::vector<Port>& ports) {
  std::vector<PortInfo> infos;
  infos.reserve(ports.size());
  int offset = 0;
  for (const Port& port : ports) {
    infos.push_back({port.name, graph.value_sizes[port.value], offset});
    offset += infos.back().size;
  }
  return infos;
}

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PORT_INFO_H_
