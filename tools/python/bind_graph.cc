// An imported graph, for sparse_matmul/distill to read and give new weights.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "layers/model/file/model_file.h"
#include "layers/model/graph/encode.h"
#include "layers/model/graph/graph.h"
#include "layers/model/graph/graph_builder.h"
#include "layers/model/port_info.h"
#include "nanobind/nanobind.h"
#include "nanobind/stl/vector.h"
#include "tools/cli/sequence_files.h"
#include "tools/import/import.h"
#include "tools/python/bindings.h"
#include "tools/python/numpy_array.h"

namespace nb = nanobind;

namespace sparse_matmul::internal {
namespace {

template <typename T>
nb::bytes BytesOf(const std::vector<T>& values) {
  return nb::bytes(values.data(), values.size() * sizeof(T));
}

// Writes an operation's members into `fields`. Arrays become bytes.
struct Describer {
  void operator()(const Linear& linear) const {
    std::vector<float> dense;
    for (int row = 0; row < linear.matrix.weights.rows; ++row) {
      for (const double weight : DecodeRow(linear.matrix, row))
        dense.push_back(static_cast<float>(weight));
    }
    Set("linear", "weights", BytesOf(dense), "bias", BytesOf(linear.bias));
  }
  void operator()(const Scan& scan) const {
    (*this)(scan.recurrent);
    Set("scan", "batch", scan.batch);
  }
  void operator()(const Depthwise& filter) const {
    Set("depthwise", "weights", BytesOf(filter.weights), "bias",
        BytesOf(filter.bias));
  }
  void operator()(const Constant& constant) const {
    Set("constant", "values", BytesOf(constant.values));
  }
  void operator()(const Gather& gather) const {
    Set("gather", "indices", BytesOf(gather.indices));
  }
  void operator()(const Unary& unary) const {
    Set("unary", "function", static_cast<int>(unary.function), "alpha",
        unary.alpha, "beta", unary.beta);
  }
  void operator()(const Binary& binary) const {
    Set("binary", "function", static_cast<int>(binary.function));
  }
  void operator()(const Reduce& reduce) const {
    Set("reduce", "function", static_cast<int>(reduce.function));
  }
  void operator()(const Dft& dft) const {
    Set("dft", "size", dft.size, "inverse", dft.inverse);
  }
  void operator()(const Contract& contract) const {
    Set("contract", "rows", contract.rows, "depth", contract.depth, "cols",
        contract.cols);
  }
  void operator()(const GruCell& /*cell*/) const { Set("gru"); }
  void operator()(const LstmCell& /*cell*/) const { Set("lstm"); }
  void operator()(const Sample& /*sample*/) const { Set("sample"); }
  void operator()(const Select& /*select*/) const { Set("select"); }
  void operator()(const Where& /*where*/) const { Set("where"); }

  void Set(const char* kind) const { fields["kind"] = kind; }

  template <typename Value, typename... Rest>
  void Set(const char* kind, const char* key, const Value& value,
           const Rest&... rest) const {
    fields[key] = value;
    Set(kind, rest...);
  }

  nb::dict& fields;
};

nb::list ListNodes(const ImportedGraph& self) {
  nb::list nodes;
  for (const Node& node : self.graph.nodes) {
    nb::dict fields;
    fields["inputs"] = node.inputs;
    fields["outputs"] = node.outputs;
    std::visit(Describer{fields}, node.operation);
    nodes.append(fields);
  }
  return nodes;
}

nb::list ListStates(const ImportedGraph& self) {
  nb::list states;
  for (const State& state : self.graph.states)
    states.append(
        nb::make_tuple(state.previous, state.next, BytesOf(state.initial)));
  return states;
}

nb::list ListNotes(const ImportedGraph& self) {
  nb::list notes;
  for (const std::string& note : self.notes) notes.append(ToBytes(note));
  return notes;
}

std::vector<int> ValuesOf(const std::vector<Port>& ports) {
  std::vector<int> values;
  values.reserve(ports.size());
  for (const Port& port : ports) values.push_back(port.value);
  return values;
}

std::vector<float> CopyOf(nb::handle array, size_t size) {
  const absl::Span<float> values = RequirePlainArray(array).values;
  if (values.size() != size)
    throw nb::value_error("an array has the wrong size");
  return {values.begin(), values.end()};
}

// `changes` has the new weights and bias of some nodes, by their numbers.
ImportedGraph WithWeights(ImportedGraph self, const nb::dict& changes) {
  for (const auto [number, arrays] : changes) {
    Node& node = self.graph.nodes.at(nb::cast<size_t>(number));
    if (Linear* layer = LayerOf(node)) {
      const size_t rows = layer->bias.size();
      *layer = MakeLinear(CopyOf(arrays[0], rows * layer->matrix.weights.cols),
                          CopyOf(arrays[1], rows), layer->positions);
    } else {
      auto& filter = std::get<Depthwise>(node.operation);
      filter = {CopyOf(arrays[0], filter.weights.size()),
                CopyOf(arrays[1], filter.bias.size())};
    }
  }
  RaiseIfError(Validate(self.graph));
  return self;
}

nb::tuple ReadInputs(const ImportedGraph& self, const nb::bytes& path) {
  const std::vector<PortInfo> inputs = InfoOf(self.graph, self.graph.inputs);
  const Sequence sequence = ValueOrRaise(ReadSequence(
      {FromBytes(path)}, inputs, self.graph.description.sample_rate));
  return nb::make_tuple(BytesOf(sequence.steps.values), sequence.clip_starts);
}

}  // namespace

void BindGraph(nb::module_& module) {
  using Self = const ImportedGraph&;
  nb::class_<ImportedGraph>(module, "Graph")
      .def("value_sizes", [](Self self) { return self.graph.value_sizes; })
      .def("inputs", [](Self self) { return ValuesOf(self.graph.inputs); })
      .def("outputs", [](Self self) { return ValuesOf(self.graph.outputs); })
      .def("notes", ListNotes)
      .def("states", ListStates)
      .def("nodes", ListNodes)
      .def("with_weights", WithWeights)
      .def("read_inputs", ReadInputs)
      .def("serialize", [](Self self) {
        return BytesOf(ValueOrRaise(SerializeModel(self.graph)));
      });
}

}  // namespace sparse_matmul::internal
