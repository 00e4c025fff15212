#include "tools/import/front/state/state_pairs.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "layers/model/graph/graph.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/state/state_flow.h"
#include "tools/import/front/state/state_names.h"
#include "tools/import/front/state/state_readings.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {
namespace {

using Places = std::vector<size_t>;

size_t PlaceOf(const std::vector<Port>& ports, const std::string& name) {
  return absl::c_find_if(ports,
                         [&](const Port& port) { return port.name == name; }) -
         ports.begin();
}

Places Where(const Places& places, absl::FunctionRef<bool(size_t)> predicate) {
  Places found;
  for (const size_t place : places) {
    if (predicate(place)) found.push_back(place);
  }
  return found;
}

// Applies the rule to the ports that the user has not assigned. Throughout,
// `i` is the place of an input and `o` that of an output.
class Pairing {
 public:
  Pairing(const Translation& model, std::vector<StatePair> given, Places inputs)
      : model_(model),
        flow_(model),
        input_names_(InputNames(model.graph.inputs)),
        pairs_(std::move(given)),
        given_(pairs_.size()),
        unassigned_(std::move(inputs)) {
    for (const Port& port : model.graph.outputs) {
      output_names_.emplace_back(port.name);
    }
    for (const PortName& name : input_names_) {
      std::vector<NameMatch>& row = matches_.emplace_back();
      for (const PortName& output : output_names_) {
        row.push_back(CompareNames(name, output));
      }
      has_named_data_ = has_named_data_ || name.is_signal;
    }
  }

  absl::StatusOr<std::vector<StatePair>> Find() && {
    PairByNames();
    PairByStructure();
    PairNamedInputs();
    LeaveSomeData();
    SM_RETURN_IF_ERROR(
        RefuseIfAmbiguous(model_.graph, flow_, pairs_, PossibleStates()));
    return std::move(pairs_);
  }

 private:
  // For some inputs, the outputs that may feed each.
  using Claims = std::map<size_t, Places>;

  Places OpenInputs() const {
    PortSet paired;
    for (const StatePair& pair : pairs_) paired.set(pair.input);
    return Where(unassigned_, [&](size_t i) { return !paired[i]; });
  }

  Places OpenOutputs() const {
    PortSet paired;
    for (const StatePair& pair : pairs_) paired.set(pair.output);
    Places all(model_.outputs.size());
    absl::c_iota(all, 0);
    return Where(all, [&](size_t o) { return !paired[o]; });
  }

  bool SameSize(size_t i, size_t o) const {
    return Count(model_.inputs[i].shape) == Count(model_.outputs[o].shape);
  }

  bool Fits(size_t i, size_t o) const {
    return SameSize(i, o) && !model_.inputs[i].is_sequence &&
           !model_.outputs[o].is_sequence;
  }

  bool Updates(size_t i, size_t o) const {
    return Fits(i, o) && flow_.updates(i)[o];
  }

  bool UpdatesAnInput(size_t o) const {
    return absl::c_any_of(unassigned_, [&](size_t i) { return Updates(i, o); });
  }

  bool IsUpdated(size_t i) const {
    return absl::c_any_of(OpenOutputs(),
                          [&](size_t o) { return Updates(i, o); });
  }

  // Whether the names are alike, and not merely as "audio_in" and "audio_out".
  bool NamesSayState(size_t i, size_t o) const {
    const PortName& in = input_names_[i];
    if (matches_[i][o] == NameMatch::kNone) return false;
    if (in.is_state || in.is_earlier) return true;
    // "c" is an LSTM's cell, but "buffer" is the data unless something else is.
    if (in.is_often_state && (in.stem[0] == "c" || has_named_data_))
      return true;
    if (IsData(i)) return false;
    // A result depends on the input that it is named after. A delay does not.
    return output_names_[o].is_later || !flow_.reached(i)[o];
  }

  // Whether the input's name says so. "x" is also the usual name for the state
  // of a linear system, which then has an output that is named after it.
  bool IsData(size_t i) const {
    const PortName& name = input_names_[i];
    return name.is_signal && (name.stem != std::vector<std::string>{"x"} ||
                              absl::c_all_of(matches_[i], [](NameMatch match) {
                                return match == NameMatch::kNone;
                              }));
  }

  // Pairs each input whose outputs are all one value that no other input
  // claims, if `agree` says so of the two.
  void PairIfSure(const Claims& claims,
                  absl::FunctionRef<bool(size_t, size_t)> agree) {
    std::vector<int> claimants(model_.outputs.size());
    for (const auto& [i, outputs] : claims) {
      for (const size_t o : outputs) ++claimants[o];
    }
    for (const auto& [i, outputs] : claims) {
      bool is_sure = !outputs.empty() && !contested_[i];
      for (const size_t o : outputs) {
        is_sure = is_sure && claimants[o] == 1 && flow_.AreEqual(o, outputs[0]);
      }
      if (!is_sure) continue;
      const StatePair pair = ChooseAmongEqual(i, outputs);
      if (agree(i, pair.output)) pairs_.push_back(pair);
    }
  }

  // Any of them gives the same state, so this only decides which to hide.
  StatePair ChooseAmongEqual(size_t i, const Places& outputs) const {
    const auto rank = [&](size_t o) {
      return std::tuple(
          output_names_[o].recurs(), !output_names_[o].is_signal,
          model_.hints.final_states.count(model_.graph.outputs[o].name),
          model_.outputs[o].shape == model_.inputs[i].shape);
    };
    const size_t best = *absl::c_max_element(
        outputs, [&](size_t a, size_t b) { return rank(a) < rank(b); });
    const bool is_tie = Where(outputs, [&](size_t o) {
                          return rank(o) == rank(best);
                        }).size() > 1;
    // "prev_mask" is fed by "mask", which the caller wants too.
    const PortName& in = input_names_[i];
    const PortName& out = output_names_[best];
    const bool is_fed_back = in.is_earlier && !in.is_state &&
                             !in.is_often_state && out.words == in.stem;
    return {i, best, is_tie || is_fed_back || out.is_signal};
  }

  void PairByNames() {
    const Places inputs = OpenInputs();
    const Places outputs = OpenOutputs();
    std::vector<NameMatch> best_input(model_.outputs.size(),
                                      NameMatch::kSameStem);
    std::vector<NameMatch> best_output(model_.inputs.size(),
                                       NameMatch::kSameStem);
    for (const size_t i : inputs) {
      for (const size_t o : outputs) {
        if (!Fits(i, o)) continue;
        best_input[o] = std::max(best_input[o], matches_[i][o]);
        best_output[i] = std::max(best_output[i], matches_[i][o]);
      }
    }
    Claims claims;
    for (const size_t i : inputs) {
      claims[i] = Where(outputs, [&](size_t o) {
        return Fits(i, o) && matches_[i][o] == best_input[o] &&
               matches_[i][o] == best_output[i];
      });
      // Names that cross the states of recurrent layers may be a slip.
      for (const size_t o : claims[i]) {
        if (NamesSayState(i, o) && !Updates(i, o) && UpdatesAnInput(o) &&
            IsUpdated(i)) {
          contested_.set(i);
        }
      }
    }
    PairIfSure(claims, [&](size_t i, size_t o) {
      return NamesSayState(i, o) && !MayBeNumberedApart(i, o, claims);
    });
  }

  // Whether both series have a name left over, as when the inputs count from 0
  // and the outputs from 1. Equal numbers then mean nothing.
  bool MayBeNumberedApart(size_t i, size_t o, const Claims& claims) const {
    PortSet claimed;
    bool input_is_left = false;
    for (const auto& [other, outputs] : claims) {
      for (const size_t each : outputs) claimed.set(each);
      input_is_left |= outputs.empty() &&
                       AreInOneSeries(input_names_[i], input_names_[other]);
    }
    return input_is_left && absl::c_any_of(OpenOutputs(), [&](size_t other) {
             return !claimed[other] &&
                    AreInOneSeries(output_names_[o], output_names_[other]);
           });
  }

  void PairByStructure() {
    const Places outputs = OpenOutputs();
    // These may be what a layer's state is made into before it is fed back.
    const Places rivals = Where(outputs, [&](size_t o) {
      return output_names_[o].recurs() && !UpdatesAnInput(o);
    });
    Claims claims;
    for (const size_t i : OpenInputs()) {
      if (IsData(i)) continue;
      claims[i] = Where(outputs, [&](size_t o) { return Updates(i, o); });
    }
    PairIfSure(claims, [&](size_t i, size_t o) {
      contested_[i] = !output_names_[o].recurs() &&
                      absl::c_any_of(rivals, [&](size_t rival) {
                        return Fits(i, rival) && flow_.reached(i)[rival];
                      });
      return !contested_[i];
    });
  }

  // An input that is named like state takes the only output of its size, if
  // that is named so too.
  void PairNamedInputs() {
    const Places outputs = OpenOutputs();
    Claims claims;
    for (const size_t i : OpenInputs()) {
      if (!input_names_[i].is_state && !IsUpdated(i)) continue;
      Places fitting = Where(outputs, [&](size_t o) { return Fits(i, o); });
      if (absl::c_any_of(fitting,
                         [&](size_t o) { return output_names_[o].recurs(); })) {
        fitting = Where(fitting,
                        [&](size_t o) { return !output_names_[o].is_signal; });
      }
      claims[i] = std::move(fitting);
    }
    PairIfSure(claims, [&](size_t i, size_t o) {
      return NameOneState(input_names_[i], output_names_[o]) &&
             flow_.reached(i)[o] && flow_.reached(i).count() > 1;
    });
  }

  // If every input has been paired, undoes the pairs with the least evidence.
  void LeaveSomeData() {
    if (pairs_.size() < model_.inputs.size()) return;
    const auto evidence = [&](const StatePair& pair) {
      return std::pair(Updates(pair.input, pair.output),
                       input_names_[pair.input].is_state ||
                           input_names_[pair.input].is_often_state);
    };
    const auto found = pairs_.begin() + static_cast<std::ptrdiff_t>(given_);
    auto least = evidence(*found);
    for (auto pair = found; pair != pairs_.end(); ++pair) {
      least = std::min(least, evidence(*pair));
    }
    pairs_.erase(std::remove_if(found, pairs_.end(),
                                [&](const StatePair& pair) {
                                  return evidence(pair) == least;
                                }),
                 pairs_.end());
  }

  // Whether nothing but its size speaks for a pair, or against it.
  bool IsPossible(size_t i, size_t o) const {
    if (!Fits(i, o) ||
        model_.graph.inputs[i].value == model_.graph.outputs[o].value) {
      return false;
    }
    if (matches_[i][o] != NameMatch::kNone) {
      return !IsData(i) || output_names_[o].is_later;
    }
    return !IsData(i) && !output_names_[o].is_signal &&
           (flow_.AreConnected(i, o) || flow_.reached(i).none());
  }

  // Whether the output may be a state that is also the model's result.
  bool MayBeBareCell(size_t i, size_t o) const {
    if (!flow_.reached(i)[o] || !flow_.HasSeveralSources(o)) return false;
    return matches_[i][o] != NameMatch::kNone || flow_.EndsPlainCell(i, o);
  }

  PossibleState AsPossibleState(size_t i, const Places& outputs) const {
    const PortName& name = input_names_[i];
    const bool is_named = name.is_state || name.is_earlier;
    PossibleState candidate{i, {}, {}};
    candidate.must_be_state =
        model_.carried.count(model_.graph.inputs[i].value) != 0;
    const bool is_suspect = is_named || candidate.must_be_state || IsUpdated(i);
    bool has_named_output = false;
    for (const size_t o : outputs) {
      const bool recurs = output_names_[o].recurs();
      has_named_output = has_named_output || recurs;
      candidate.suggested[o] =
          Fits(i, o) ? is_suspect || NamesSayState(i, o) ||
                           (!IsData(i) && (recurs || MayBeBareCell(i, o)))
                     : is_named && recurs && SameSize(i, o);
      if (candidate.suggested[o] || IsPossible(i, o))
        candidate.outputs.push_back(o);
    }
    const bool has_sign = has_named_output || !candidate.outputs.empty();
    if (model_.held.count(model_.graph.inputs[i].value) != 0) {
      candidate.outputs.clear();
    }
    candidate.lacks_output = is_named && has_sign &&
                             candidate.outputs.empty() &&
                             pairs_.size() + 1 < model_.inputs.size();
    // Position decides nothing but the order in which readings are shown.
    const auto rank = [&](size_t o) {
      const auto from_end = [](size_t place, size_t count) {
        return static_cast<int>(count - place);
      };
      return std::tuple(!Updates(i, o), matches_[i][o] == NameMatch::kNone,
                        std::abs(from_end(i, model_.inputs.size()) -
                                 from_end(o, model_.outputs.size())));
    };
    absl::c_stable_sort(candidate.outputs,
                        [&](size_t a, size_t b) { return rank(a) < rank(b); });
    return candidate;
  }

  std::vector<PossibleState> PossibleStates() const {
    const Places outputs = OpenOutputs();
    std::vector<PossibleState> candidates;
    for (const size_t i : OpenInputs()) {
      PossibleState candidate = AsPossibleState(i, outputs);
      if (!candidate.outputs.empty() || candidate.lacks_output ||
          candidate.must_be_state) {
        candidates.push_back(std::move(candidate));
      }
    }
    return candidates;
  }

  const Translation& model_;
  const StateFlow flow_;
  const std::vector<PortName> input_names_;
  std::vector<PortName> output_names_;
  std::vector<std::vector<NameMatch>> matches_;  // By input, then output.
  std::vector<StatePair> pairs_;  // The user's, and then those found.
  const size_t given_;
  const Places unassigned_;
  bool has_named_data_ = false;
  PortSet contested_;  // Inputs on which names and structure disagree.
};

}  // namespace

absl::StatusOr<std::vector<StatePair>> FindStatePairs(
    const Translation& model) {
  std::vector<StatePair> pairs;
  Places unassigned(model.inputs.size());
  absl::c_iota(unassigned, 0);
  for (const auto& [input, output] : model.given_states) {
    const StatePair pair{PlaceOf(model.graph.inputs, input),
                         PlaceOf(model.graph.outputs, output)};
    unassigned = Where(unassigned, [&](size_t i) { return i != pair.input; });
    if (output.empty()) continue;
    const Shape& from = model.outputs[pair.output].shape;
    const Shape& to = model.inputs[pair.input].shape;
    if (Count(from) != Count(to)) {
      return Invalid("--state pairs ", Describe("input", input), ", of shape ",
                     ShapeName(to), ", with ", Describe("output", output),
                     ", of shape ", ShapeName(from));
    }
    pairs.push_back(pair);
  }
  // The last input that is not state is data.
  if (!unassigned.empty() && pairs.size() + 1 < model.inputs.size()) {
    SM_ASSIGN_OR_RETURN(pairs, Pairing(model, pairs, unassigned).Find());
  }
  // The state of a bare cell is also its result.
  if (pairs.size() == model.outputs.size() &&
      absl::c_none_of(pairs, [](StatePair pair) { return pair.is_result; })) {
    for (StatePair& pair : pairs) pair.is_result = true;
  }
  absl::c_sort(pairs,
               [](StatePair a, StatePair b) { return a.input < b.input; });
  return pairs;
}

}  // namespace sparse_matmul::internal::importer
