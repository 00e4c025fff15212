// Takes apart a state that a Gather makes, by following each of its floats to
// the one that it becomes. Floats that pass through several places before they
// leave go into a ring. Others become a state for each value that they come
// from, which can then be computed in place.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "layers/model/graph/picks.h"
#include "layers/model/passes/passes.h"

namespace sparse_matmul::internal {
namespace {

// Past these, keeping track of the parts would cost more than it saves.
constexpr size_t kMostParts = 256;
constexpr size_t kSmallestPart = 16;
constexpr size_t kMostViewsForReader = 64;

using Picks = std::vector<Picked>;

// Where a float of a state has gone: into a ring, or into another value.
struct Home {
  int owner = kNone;
  int offset = 0;
  int age = 0;  // From 1 in a ring.
};

// A value that has yet to be gathered.
struct Pending {
  int value;
  Picks picks;
};

// The floats that enter a state from one value, and stay for as many steps.
struct Lanes {
  int source = kNone;
  int length = 0;
  std::vector<int> elements;  // By age, and then as they lie in `source`.
};

// `next` is what each float of `previous` becomes.
std::vector<Lanes> FindLanes(const Picks& next, int previous) {
  const auto size = static_cast<int>(next.size());
  std::vector<int> later(size, kNone);
  for (int i = size; i-- > 0;) {
    if (next[i].value == previous) later[next[i].offset] = i;
  }
  std::map<std::pair<int, int>, std::vector<int>> entries;
  for (int i = 0; i < size; ++i) {
    if (next[i].is_zero() || next[i].value == previous) continue;
    int length = 0;
    for (int at = i; at != kNone; at = later[at]) ++length;
    entries[{next[i].value, length}].push_back(i);
  }
  std::vector<Lanes> all;
  for (auto& [key, elements] : entries) {
    std::stable_sort(elements.begin(), elements.end(), [&](int a, int b) {
      return next[a].offset < next[b].offset;
    });
    const size_t total = elements.size() * key.second;
    for (size_t i = 0; elements.size() < total; ++i)
      elements.push_back(later[elements[i]]);
    all.push_back({key.first, key.second, std::move(elements)});
  }
  return all;
}

class Splitter {
 public:
  explicit Splitter(StagedGraph& staged)
      : staged_(staged), readers_(staged.value_sizes.size()) {
    for (int s = 0; s < staged.count(); ++s) {
      if (!staged.stages[s].Is<Gather>()) continue;
      for (const int value : staged.stages[s].inputs)
        readers_[value].push_back(s);
    }
  }

  void Run() {
    FindFirstReads();
    for (KeptState& state : std::exchange(staged_.kept, {})) {
      if (first_reads_.count(state.previous) == 0 || !Split(state))
        staged_.kept.push_back(std::move(state));
    }
    if (!homes_.empty()) RewriteStages();
  }

 private:
  Picks PicksOfStage(const Stage& stage) const {
    return PicksOf(std::get<Gather>(*stage.operation), stage.inputs,
                   staged_.value_sizes);
  }

  // For each state that only Gathers make and read.
  void FindFirstReads() {
    std::set<int> readers;
    for (const KeptState& state : staged_.kept) {
      const int writer = staged_.writers[state.next];
      const std::vector<int>& own = readers_[state.previous];
      if (writer == kNone || !staged_.stages[writer].Is<Gather>() ||
          static_cast<int>(own.size()) != staged_.reads[state.previous])
        continue;
      first_reads_[state.previous].resize(staged_.value_sizes[state.previous],
                                          writer);
      readers.insert(own.begin(), own.end());
    }
    for (const int s : readers) {
      for (const Picked pick : PicksOfStage(staged_.stages[s])) {
        const auto found = first_reads_.find(pick.value);
        if (found == first_reads_.end()) continue;
        found->second[pick.offset] = std::min(found->second[pick.offset], s);
      }
    }
  }

  // Returns whether there was any part to take out.
  bool Split(const KeptState& state) {
    const int writer = staged_.writers[state.next];
    const Picks next = PicksOfStage(staged_.stages[writer]);
    const std::vector<Lanes> all = FindLanes(next, state.previous);
    if (all.size() > kMostParts) return false;
    std::vector<Home> homes(next.size());
    for (const Lanes& lanes : all) {
      if (staged_.states[lanes.source] != kNone) continue;
      if (lanes.length > 1) {
        AddRing(state, next, lanes, homes);
      } else if (lanes.elements.size() >= kSmallestPart) {
        AddPart(state, next, lanes.elements, homes);
      }
    }
    std::vector<int> rest;
    for (size_t i = 0; i < homes.size(); ++i) {
      if (homes[i].owner == kNone) rest.push_back(static_cast<int>(i));
    }
    if (rest.size() == homes.size()) return false;
    if (!rest.empty()) AddPart(state, next, rest, homes);
    homes_[state.previous] = std::move(homes);
    if (staged_.reads[state.next] == 1) unread_.insert(writer);
    return true;
  }

  // A value that holds `picks` by the time that stage `before` runs.
  int ValueOf(Picks picks, int before) {
    if (IsWholeValue(picks, staged_.value_sizes) &&
        staged_.states[picks[0].value] == kNone)
      return picks[0].value;
    const int value = staged_.AddValue(static_cast<int>(picks.size()));
    due_[before].push_back({value, std::move(picks)});
    return value;
  }

  void AddPart(const KeptState& state, const Picks& next,
               const std::vector<int>& elements, std::vector<Home>& homes) {
    KeptState part{staged_.AddValue(static_cast<int>(elements.size()))};
    Picks picks;
    for (const int element : elements) {
      homes[element] = {part.previous, static_cast<int>(picks.size())};
      picks.push_back(next[element]);
      part.places.push_back(state.first + element);
    }
    part.next = ValueOf(std::move(picks), staged_.writers[state.next]);
    staged_.kept.push_back(std::move(part));
  }

  // It adds none if the new frame depends on the old ones: that is recurrence.
  void AddRing(const KeptState& state, const Picks& next, const Lanes& lanes,
               std::vector<Home>& homes) {
    const std::vector<int>& first_reads = first_reads_[state.previous];
    int reader = staged_.count();
    for (const int element : lanes.elements)
      reader = std::min(reader, first_reads[element]);
    if (reader <= staged_.writers[lanes.source]) return;
    const auto number = static_cast<int>(staged_.rings.size());
    const auto count = static_cast<int>(lanes.elements.size());
    Ring ring{count / lanes.length, lanes.length, {}};
    Picks& frame = frames_.emplace_back();
    for (int i = 0; i < count; ++i) {
      const int element = lanes.elements[i];
      homes[element] = {number, i % ring.frame, i / ring.frame + 1};
      ring.places.push_back(state.first + element);
      if (i < ring.frame) frame.push_back(next[element]);
    }
    staged_.rings.push_back(std::move(ring));
    Stage history{staged_.stages[staged_.writers[state.next]].node,
                  nullptr,
                  {},
                  {ViewOf(number, 0, 0).value}};
    history.ring = number;
    histories_[reader].push_back(std::move(history));
  }

  RingView ViewOf(int ring, int oldest, int newest) {
    const auto [found, is_new] =
        views_.try_emplace({ring, oldest, newest}, staged_.ring_views.size());
    if (is_new) {
      const int size = (oldest - newest + 1) * staged_.rings[ring].frame;
      staged_.ring_views.push_back(
          {staged_.AddValue(size), ring, oldest, newest});
    }
    return staged_.ring_views[found->second];
  }

  // Where `pick` also lies as this step's frame of `ring`, if it does.
  Home InNewFrame(int ring, Picked pick) const {
    const Picks& frame = frames_[ring];
    if (pick.value != frame[0].value) return {};
    const auto lane = std::lower_bound(
        frame.begin(), frame.end(), pick,
        [](Picked a, Picked b) { return a.offset < b.offset; });
    if (lane == frame.end() || lane->offset != pick.offset) return {};
    return {ring, static_cast<int>(lane - frame.begin()), 0};
  }

  // A view for each of `ages`, by age. Neighbours share one.
  std::map<int, RingView> Cover(int ring, const std::set<int>& ages) {
    std::vector<Range> spans;
    for (const int age : ages) {
      if (spans.empty() || spans.back().end != age) spans.push_back({age, age});
      ++spans.back().end;
    }
    if (spans.size() > kMostViewsForReader)
      spans = {{spans.front().begin, spans.back().end}};
    std::map<int, RingView> views;
    for (const auto [begin, end] : spans)
      views[end - 1] = ViewOf(ring, end - 1, begin);
    return views;
  }

  // Makes `picks` read the states' floats where they now are.
  void Relocate(Picks& picks) {
    std::vector<Home> in_rings(picks.size());
    std::map<int, std::set<int>> ages;  // By ring.
    for (size_t i = 0; i < picks.size(); ++i) {
      const auto found = homes_.find(picks[i].value);
      if (found == homes_.end()) continue;
      const Home home = found->second[picks[i].offset];
      if (home.age == 0) {
        picks[i] = {home.owner, home.offset};
      } else {
        in_rings[i] = home;
        ages[home.owner].insert(home.age);
      }
    }
    // A window that ends on this step's frame is then all in one view.
    std::map<int, int> rings_by_source;
    for (const auto& [ring, read] : ages) {
      if (read.count(1) != 0) rings_by_source[frames_[ring][0].value] = ring;
    }
    for (size_t i = 0; i < picks.size(); ++i) {
      const auto found = rings_by_source.find(picks[i].value);
      if (found == rings_by_source.end()) continue;
      in_rings[i] = InNewFrame(found->second, picks[i]);
      if (in_rings[i].owner != kNone) ages[found->second].insert(0);
    }
    std::map<int, std::map<int, RingView>> views;
    for (const auto& [ring, read] : ages) views[ring] = Cover(ring, read);
    for (size_t i = 0; i < picks.size(); ++i) {
      const auto [ring, offset, age] = in_rings[i];
      if (ring == kNone) continue;
      const RingView& view = views[ring].lower_bound(age)->second;
      picks[i] = {view.value,
                  (view.oldest - age) * staged_.rings[ring].frame + offset};
    }
  }

  void AppendGather(int node, Pending gathered) {
    Relocate(gathered.picks);
    Stage& stage =
        staged_.stages.emplace_back(Stage{node, nullptr, {}, {gathered.value}});
    stage.Rewrite(GatherOf(gathered.picks, staged_.value_sizes, stage.inputs));
  }

  void AppendHistory(Stage history) {
    const Picks& frame = frames_[history.ring];
    int value = frame[0].value;
    if (!IsWholeValue(frame, staged_.value_sizes)) {
      value = staged_.AddValue(static_cast<int>(frame.size()));
      AppendGather(history.node, {value, frame});
    }
    history.inputs = {value};
    places_[history.ring] = staged_.count();
    staged_.stages.push_back(std::move(history));
  }

  void RewriteStages() {
    const auto has_moved = [&](int value) { return homes_.count(value) != 0; };
    std::vector<Stage> old = std::exchange(staged_.stages, {});
    for (int s = 0; s < static_cast<int>(old.size()); ++s) {
      Stage& stage = old[s];
      for (Stage& history : histories_[s]) AppendHistory(std::move(history));
      for (Pending& part : due_[s]) AppendGather(stage.node, std::move(part));
      if (unread_.count(s) != 0) continue;
      if (std::any_of(stage.inputs.begin(), stage.inputs.end(), has_moved)) {
        AppendGather(stage.node, {stage.outputs[0], PicksOfStage(stage)});
      } else {
        staged_.stages.push_back(std::move(stage));
      }
    }
    for (const RingView& view : staged_.ring_views) {
      if (view.oldest > 0)
        staged_.stages[places_[view.ring]].outputs.push_back(view.value);
    }
  }

  StagedGraph& staged_;
  std::vector<std::vector<int>> readers_;  // By value: the Gathers.

  // By a state's `previous`, and then by its floats.
  std::map<int, std::vector<int>> first_reads_;
  std::map<int, std::vector<Home>> homes_;

  // By the stage that they come before.
  std::map<int, std::vector<Stage>> histories_;
  std::map<int, std::vector<Pending>> due_;
  std::set<int> unread_;  // Stages that made nothing but a state.

  // By ring.
  std::vector<Picks> frames_;
  std::map<int, int> places_;  // Of its history, among the new stages.
  std::map<std::tuple<int, int, int>, size_t> views_;
};

}  // namespace

void FindHistories(StagedGraph& staged) { Splitter(staged).Run(); }

}  // namespace sparse_matmul::internal
