#include "layers/model/plan/packed_stack.h"

#include <algorithm>
#include <optional>

#include "absl/types/span.h"
#include "layers/model/passes/channels.h"
#include "layers/model/run/task.h"

namespace sparse_matmul::internal {
namespace {

using Kind = Channel::Kind;
using Numbers = absl::Span<const int>;

// Each time round a ring costs a copy.
constexpr size_t kShortestRing = 256;

// The oldest come first, since they are ready before the layer below is done.
bool ComesBefore(Tap a, Tap b) {
  return a.age != b.age ? a.age > b.age : a.channel < b.channel;
}

bool IsSame(Tap a, Tap b) { return a.channel == b.channel && a.age == b.age; }

class Packer {
 public:
  explicit Packer(const Channels& channels)
      : channels_(channels),
        all_(channels.all),
        reads_(CountReads(channels)),
        rows_(all_.size()) {}

  PackedStack Pack() && {
    const std::vector<int> order = InTurn(channels_);
    for (Numbers rest = order; !rest.empty();) {
      const int turn = all_[rest[0]].turn;
      const auto* const end = std::find_if(
          rest.begin(), rest.end(), [&](int i) { return all_[i].turn > turn; });
      const Numbers same = rest.first(end - rest.begin());
      turn == 0 ? AddSources(same) : AddTasks(same);
      AddMirrors(same);
      rest.remove_prefix(same.size());
    }
    stack_.first_output = NextPlace();
    for (const Tap tap : channels_.outputs) AddPlace(tap);
    while (NextPlace() % kStackSlack != 0) AddPlace(Row{}, 0);
    stack_.weights.resize(stack_.weights.size() + size_t{4} * kStackSlack);
    return std::move(stack_);
  }

 private:
  struct Row {
    int32_t start = 0;
    int32_t slots = 0;  // Of a ring.
  };

  int NextPlace() const { return static_cast<int>(stack_.places.size()); }

  void AddPlace(Row row, int age) {
    stack_.places.push_back(age > 0 ? row.start + row.slots - age : row.start);
    stack_.ends.push_back(row.start + row.slots);
    stack_.slots.push_back(row.slots);
  }
  void AddPlace(Tap tap) { AddPlace(rows_[tap.channel], tap.age); }

  int32_t Reserve(size_t floats) {
    return static_cast<int32_t>(
        std::exchange(stack_.floats, stack_.floats + floats));
  }

  // Gives `channel` its row, and adds that as the next place.
  void AddResult(int channel) {
    Row& row = rows_[channel];
    if (const size_t past = all_[channel].places.size(); past > 0) {
      const size_t slots =
          std::max(WholeLines(past + kStackBlock + kStackSlack), kShortestRing);
      row = {Reserve(StrideFor(slots + kStackBlock + kStackSlack)),
             static_cast<int32_t>(slots)};
    } else if (free_.empty()) {
      row.start = Reserve(kStackBlock);
    } else {
      row.start = free_.back();
      free_.pop_back();
    }
    AddPlace(row, 0);
  }

  // Rows are used again, so that they stay in the level 1 cache.
  void FreeIfUnread(int channel) {
    if (reads_[channel] == 0 && rows_[channel].slots == 0 &&
        all_[channel].kind != Kind::kConstant)
      free_.push_back(rows_[channel].start);
  }
  void DoneReading(Tap tap) {
    --reads_[tap.channel];
    FreeIfUnread(tap.channel);
  }

  void AddSources(Numbers sources) {
    for (const int i : sources) {
      if (all_[i].kind == Kind::kInput) {
        AddResult(i);
      } else if (reads_[i] > 0) {
        rows_[i].start = Reserve(kStackBlock);
        stack_.constants.emplace_back(rows_[i].start, all_[i].bias);
      }
    }
  }

  // Products that share no input gain nothing from sharing a task.
  bool CanJoin(const std::vector<int>& group, int number) const {
    const Channel& a = all_[group.back()];
    const Channel& b = all_[number];
    if (a.kind != b.kind || a.activation != b.activation ||
        a.binary != b.binary || a.unary.function != b.unary.function ||
        a.unary.alpha != b.unary.alpha || a.unary.beta != b.unary.beta ||
        a.total.has_value() != b.total.has_value())
      return false;
    return a.kind != Kind::kProduct ||
           std::any_of(b.taps.begin(), b.taps.end(), [&](Tap tap) {
             return read_by_[tap.channel] == group[0];
           });
  }

  void AddTasks(Numbers numbers) {
    std::vector<int> group;
    const auto flush = [&] {
      if (group.empty()) return;
      all_[group[0]].kind == Kind::kProduct ? AddProduct(group)
                                            : AddElementwise(group);
      for (const int i : group) {
        // The next task may not find its row in use.
        if (all_[i].kind != Kind::kProduct || stack_.tasks.back().stores)
          FreeIfUnread(i);
        for (const Tap tap : all_[i].taps) DoneReading(tap);
      }
      group.clear();
    };
    for (const int i : numbers) {
      if (all_[i].kind == Kind::kTotal) continue;
      if (!group.empty() && !CanJoin(group, i)) flush();
      group.push_back(i);
      for (const Tap tap : all_[i].taps) read_by_[tap.channel] = group[0];
    }
    flush();
  }

  RowTask& StartTask(RowTask::Kind kind, Numbers group) {
    const Channel& first = all_[group[0]];
    RowTask& task = stack_.tasks.emplace_back();
    task.kind = kind;
    task.activation = first.activation;
    task.rows = static_cast<int>(group.size());
    task.first_place = NextPlace();
    task.unary = first.unary.function;
    task.binary = first.binary;
    task.alpha = first.unary.alpha;
    task.beta = first.unary.beta;
    return task;
  }

  void AddElementwise(Numbers group) {
    StartTask(all_[group[0]].kind == Kind::kUnary ? RowTask::Kind::kUnary
                                                  : RowTask::Kind::kBinary,
              group);
    for (const int i : group) {
      for (const Tap tap : all_[i].taps) AddPlace(tap);
      AddResult(i);
    }
  }

  void AddProduct(Numbers group) {
    RowTask& task = StartTask(RowTask::Kind::kProduct, group);
    AddColumns(group, task);
    task.sums = all_[group[0]].total.has_value();
    task.stores = task.activation == RowActivation::kTanh ||
                  std::any_of(group.begin(), group.end(), [&](int i) {
                    return reads_[i] > 0 || !all_[i].places.empty();
                  });
    for (size_t r = 0; task.stores && r < group.size(); ++r)
      AddResult(group[r]);
    LinkToLastTask(group);
    if (!task.sums) return;
    for (const int i : group) AddPlace(all_[i].addend);
    // A total may take the row of its addend, which is read just before.
    for (const int i : group) {
      DoneReading(all_[i].addend);
      AddResult(all_[i].total.value_or(0));
    }
  }

  // To be called while the reads of the task for `group` are still to come.
  void LinkToLastTask(Numbers group) {
    const size_t count = stack_.tasks.size();
    const std::vector<int> before =
        std::exchange(last_product_, {group.begin(), group.end()});
    const RowTask& task = stack_.tasks[count - 1];
    if (count < 2 || stack_.tasks[count - 2].kind != RowTask::Kind::kProduct ||
        task.stores || !task.sums ||
        task.activation != RowActivation::kIdentity ||
        task.cols != static_cast<int>(before.size()))
      return;
    for (size_t col = 0; col < before.size(); ++col) {
      const int channel = before[col];
      int reads = 0;
      for (const int i : group) {
        for (const Tap tap : all_[i].taps)
          reads += tap.channel == channel ? 1 : 0;
      }
      if (reads != reads_[channel] || rows_[channel].slots > 0 || reads == 0 ||
          stack_.places[task.first_place + col] != rows_[channel].start)
        return;
    }
    stack_.tasks[count - 2].feeds_next = true;
  }

  void AddColumns(Numbers group, RowTask& task) {
    std::vector<Tap> columns;
    const std::vector<Tap>& usual = all_[group[0]].taps;
    const auto is_usual = [&](const std::vector<Tap>& taps) {
      return std::equal(taps.begin(), taps.end(), usual.begin(), usual.end(),
                        IsSame);
    };
    for (const int i : group) {
      if (columns.empty() || !is_usual(all_[i].taps))
        columns.insert(columns.end(), all_[i].taps.begin(), all_[i].taps.end());
    }
    std::sort(columns.begin(), columns.end(), ComesBefore);
    columns.erase(std::unique(columns.begin(), columns.end(), IsSame),
                  columns.end());
    for (const Tap tap : columns) AddPlace(tap);
    task.cols = static_cast<int>(columns.size());

    AlignedVector<float>& weights = stack_.weights;
    const size_t first = WholeLines(weights.size());
    task.first_weight = static_cast<int>(first);
    weights.resize(first + (1 + columns.size()) * group.size());
    std::vector<size_t> cols;  // Of each tap.
    for (size_t row = 0; row < group.size(); ++row) {
      const Channel& channel = all_[group[row]];
      cols.resize(channel.taps.size());
      weights[first + row] = channel.bias;
      for (size_t t = 0; t < channel.taps.size(); ++t) {
        size_t& col = cols[t];
        if (!IsSame(columns[col], channel.taps[t])) {
          col = std::lower_bound(columns.begin(), columns.end(),
                                 channel.taps[t], ComesBefore) -
                columns.begin();
        }
        weights[first + (1 + col) * group.size() + row] += channel.weights[t];
      }
    }
  }

  void AddMirrors(Numbers numbers) {
    RowTask* task = nullptr;
    for (const int& i : numbers) {
      if (rows_[i].slots == 0) continue;
      if (task != nullptr && task->cols == rows_[i].slots) {
        ++task->rows;
      } else {
        task = &StartTask(RowTask::Kind::kMirror, {&i, 1});
        task->cols = rows_[i].slots;
      }
      stack_.rings.push_back({NextPlace(), &all_[i].places});
      AddPlace(rows_[i], 0);
    }
  }

  const Channels& channels_;
  const std::vector<Channel>& all_;
  PackedStack stack_;
  std::vector<int32_t> free_;
  std::vector<int> last_product_;  // Its channels.

  // By channel.
  std::vector<int> reads_;  // That are still to come.
  std::vector<Row> rows_;
  // The first of the latest group that reads it.
  std::vector<int> read_by_ = std::vector<int>(all_.size(), -1);
};

}  // namespace

PackedStack PackStack(const Channels& channels) {
  return Packer(channels).Pack();
}

}  // namespace sparse_matmul::internal
