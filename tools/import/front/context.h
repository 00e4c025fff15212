// What every function in front/layers/ is given: where its work goes, and where
// it records what it learns. A reader makes one for each layer of its file.

#ifndef TOOLS_IMPORT_FRONT_CONTEXT_H_
#define TOOLS_IMPORT_FRONT_CONTEXT_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "tools/import/front/emitter.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

// A recurrent layer's state before a step, and after it.
struct Recurrence {
  Elements before;
  Elements after;
};

// A node that would need earlier frames, but sees only one.
struct MissingHistory {
  std::string node;
  bool has_time = false;  // Its input runs through time, along another axis.
};

// What a layer that is given one frame makes for the frames after it.
struct Overlap {
  MissingHistory layer;  // If nothing uses `tail`.
  Element head;          // One element of the frame's own result.
  Element tail;          // And one that belongs to a later frame.
};

// What an integer that a step computes was made from.
struct Quantised {
  Element real;  // Clamped to the range of the integers.
  Element scale;
  Element zero_point;
};

// What is learnt about a graph while it is evaluated.
struct Findings {
  std::vector<std::string> notes;
  std::vector<std::string> refusals;  // One for each node that cannot be run.
  // Which errors of time_axis.h are among the refusals.
  bool mixes_steps = false;
  bool loses_time = false;
  bool needs_one_frame = false;
  // The refusals for mixing computed frames, none of which are from a cache.
  std::vector<std::string> mixing;

  // Something runs along the time axis, or shifts it.
  bool follows_time = false;
  // A stride wants this many times as many frames in a step.
  int64_t hop_factor = 1;
  bool groups_frames = false;  // A node takes several of a step as one.
  // A result waits for later frames, or a step has several.
  bool waits = false;
  // The nodes for which the stream keeps what the model does not carry itself.
  std::vector<std::string> stateful_nodes;
  std::vector<MissingHistory> missing_history;
  std::vector<Overlap> overlaps;
  // An axis of size 1 was treated as if it might be time.
  bool suspects_one_frame = false;
  // The Loop over the time axis has read the frame of its turn.
  bool read_turn = false;
  // The graph values that are joined ahead of the time axis, and by which node.
  std::map<int, std::string> caches;
  // The graph values that a recurrence along the time axis starts from, and its
  // node. A stream only equals the whole sequence if they turn out to be state.
  std::map<int, std::string> carried;
  std::vector<Recurrence> recurrences;

  std::map<Element, Quantised> quantised;  // By integer.
  bool has_clamps = false;                 // From quantised ranges.
  bool rounds_inputs = false;              // As in `Description`.
};

// Records that `what`, such as a node, cannot be converted.
void AddRefusal(Findings& findings, const std::string& what,
                const absl::Status& cause);

// Loops, and functions that are called many times, repeat their lines.
std::vector<std::string> WithoutRepeats(const std::vector<std::string>& lines);

// The error that lists `lines`, without repeats.
absl::Status CannotConvert(const std::vector<std::string>& lines);

struct Context {
  // To be called before making a tensor that may be larger than the inputs.
  absl::Status CheckSize(const Shape& shape) const;

  // Adds a line about this layer to what the user is told.
  void Note(const std::string& text) const;

  Emitter& emitter;
  Findings& findings;
  std::string layer;  // As messages name it, such as `Conv node "encoder.0"`.

  // The length that the time axis was fixed at on export, in steps, or 0.
  int64_t traced_length = 0;

  int64_t input_elements = 0;  // In all the layer's inputs.

  // Refuses the layer, although it gives its outputs so that later layers are
  // checked in full.
  absl::Status refusal = absl::OkStatus();
};

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_CONTEXT_H_
