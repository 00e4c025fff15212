#include "tools/import/onnx/node_order.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <utility>

#include "absl/algorithm/container.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

using Names = std::set<std::string>;

// Its inputs, and what its own graphs take from outside themselves.
// `ParseOnnxFile` bounds the depth to which graphs nest.
// NOLINTNEXTLINE(misc-no-recursion)
Names ReadsOf(const FileNode& node) {
  Names reads(node.inputs.begin(), node.inputs.end());
  for (const auto& [name, attribute] : node.attributes) {
    if (!attribute.graph) continue;
    const FileGraph& graph = *attribute.graph;
    Names inner(graph.outputs.begin(), graph.outputs.end());
    for (const FileNode& each : graph.nodes) inner.merge(ReadsOf(each));
    for (const FileNode& each : graph.nodes) {
      for (const std::string& output : each.outputs) inner.erase(output);
    }
    for (const FileInput& input : graph.inputs) inner.erase(input.name);
    for (const auto& stored : graph.initializers) inner.erase(stored.first);
    reads.merge(inner);
  }
  reads.erase("");
  return reads;
}

}  // namespace

void SortNodes(FileGraph& graph) {
  std::vector<FileNode>& nodes = graph.nodes;
  std::map<std::string, size_t> sources;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& output : nodes[i].outputs)
      sources.emplace(output, i);
  }
  std::vector<std::vector<size_t>> readers(nodes.size());
  std::vector<int> waits(nodes.size());
  std::set<size_t> ready;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& name : ReadsOf(nodes[i])) {
      const auto source = sources.find(name);
      if (source == sources.end()) continue;
      readers[source->second].push_back(i);
      ++waits[i];
    }
    if (waits[i] == 0) ready.insert(i);
  }
  // Taking the first that is ready leaves a good order as it is.
  std::vector<FileNode> sorted;
  while (!ready.empty()) {
    const size_t i = ready.extract(ready.begin()).value();
    sorted.push_back(std::move(nodes[i]));
    for (const size_t reader : readers[i]) {
      if (--waits[reader] == 0) ready.insert(reader);
    }
  }
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (waits[i] > 0) sorted.push_back(std::move(nodes[i]));
  }
  nodes = std::move(sorted);
}

void KeepOutputs(const std::vector<std::string>& outputs, FileGraph& graph) {
  graph.outputs = outputs;
  Names needed(outputs.begin(), outputs.end());
  std::vector<FileNode> kept;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (absl::c_none_of(node->outputs, [&](const std::string& name) {
          return needed.count(name) != 0;
        })) {
      continue;
    }
    needed.merge(ReadsOf(*node));
    kept.push_back(std::move(*node));
  }
  std::reverse(kept.begin(), kept.end());
  graph.nodes = std::move(kept);
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
