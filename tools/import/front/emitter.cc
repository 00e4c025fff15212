#include "tools/import/front/emitter.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <limits>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tools/import/front/passes/fold_constants.h"

namespace sparse_matmul::internal::importer {
namespace {

// The length of a start that the whole list repeats, as a broadcast one does,
// or else its size.
template <typename T>
size_t Period(const std::vector<T>& all) {
  const auto change =
      std::adjacent_find(all.begin(), all.end(), std::not_equal_to<>());
  if (change == all.end()) return all.size();
  const auto again = std::find(change + 1, all.end(), all.front());
  return std::equal(again, all.end(), all.begin()) ? again - all.begin()
                                                   : all.size();
}

// The distinct members of a list, in order. It stops once it has more than a
// vector may hold.
template <typename T>
std::vector<T> Distinct(const std::vector<T>& all) {
  constexpr size_t kMost = kMaxDimension;
  const size_t size = Period(all);
  std::vector<T> members;
  members.reserve(std::min(kMost + 1, size));
  for (size_t first = 0; first < size && members.size() <= kMost;
       first += kMost + 1) {
    const T* const piece = all.data() + first;
    std::unique_copy(piece, piece + std::min(kMost + 1, size - first),
                     std::back_inserter(members));
    if (!std::is_sorted(members.begin(), members.end()))
      std::sort(members.begin(), members.end());
    members.erase(std::unique(members.begin(), members.end()), members.end());
  }
  return members;
}

// Where each of `all` is among its distinct `members`.
template <typename T>
std::vector<int64_t> Places(const std::vector<T>& all,
                            const std::vector<T>& members) {
  std::vector<int64_t> places(all.size());
  for (size_t i = 0; i < all.size(); ++i) {
    places[i] = i > 0 && all[i] == all[i - 1]
                    ? places[i - 1]
                    : std::lower_bound(members.begin(), members.end(), all[i]) -
                          members.begin();
  }
  return places;
}

size_t CountPlaces(const Elements& elements) {
  return AllConstant(elements) ? 0 : Distinct(elements).size();
}

// One element, if they are all the same.
Elements Collapsed(Elements elements) {
  if (std::adjacent_find(elements.begin(), elements.end(),
                         std::not_equal_to<>()) == elements.end()) {
    elements.resize(1);
  }
  return elements;
}

// Whether they are all constants, and none is NaN.
bool AllNumbers(const Elements& elements) {
  return std::all_of(elements.begin(), elements.end(), [](Element x) {
    return x.is_constant() && !std::isnan(x.number());
  });
}

bool LeavesUnchanged(BinaryFunction function, const Elements& second) {
  const auto is = [&](double identity) {
    return std::all_of(second.begin(), second.end(), [&](Element x) {
      return x.is_constant() && !x.is_length() && x.number() == identity;
    });
  };
  switch (function) {
    case BinaryFunction::kAdd:
    case BinaryFunction::kSubtract:
      return is(0);
    case BinaryFunction::kMultiply:
    case BinaryFunction::kDivide:
    case BinaryFunction::kPower:
      return is(1);
    case BinaryFunction::kMin:
      return is(std::numeric_limits<double>::infinity());
    case BinaryFunction::kMax:
      return is(-std::numeric_limits<double>::infinity());
    default:
      return false;
  }
}

}  // namespace

Elements Emitter::AddInput(const std::string& name, int64_t size) {
  return Added(builder_.AddInput(name, static_cast<int>(size)));
}

void Emitter::AddOutput(const std::string& name, const Elements& elements,
                        double latency) {
  set_name(name);
  builder_.AddOutput(name, Materialize(elements), latency);
}

Elements Emitter::AddState(const std::string& suffix, const Elements& initial) {
  std::string name = name_ + suffix;
  while (!state_names_.insert(name).second) {
    absl::StrAppend(&name, ".", state_names_.size());
  }
  return Added(builder_.AddState(name, Floats(initial)));
}

void Emitter::SetNext(const Elements& state, const Elements& next) {
  builder_.SetNext(state.front().value(), Materialize(next));
}

Elements Emitter::Apply(const Unary& unary, const Elements& x) {
  if (AllConstant(x)) {
    Elements y = x;
    for (Element& element : y) element = FoldConstants(unary, element);
    return y;
  }
  const Elements distinct = Distinct(x);
  if (!Fits(distinct.size())) return x;
  may_be_undefined_ |= unary.function == UnaryFunction::kLog ||
                       unary.function == UnaryFunction::kSqrt;
  const int y = builder_.AddUnary(name_, unary, Materialize(distinct));
  return Pick(Added(y), {Places(x, distinct)});
}

Elements Emitter::Apply(BinaryFunction function, const Elements& a,
                        const Elements& b) {
  const size_t size = a.size() == 1 ? b.size() : a.size();
  const auto at = [](const Elements& x, size_t i) {
    return x[x.size() == 1 ? 0 : i];
  };
  if (size == 0) return {};
  if (AllConstant(a) && AllConstant(b)) {
    Elements y(size);
    for (size_t i = 0; i < size; ++i)
      y[i] = FoldConstants(function, at(a, i), at(b, i));
    return y;
  }
  // Where only one side can be NaN, the faster functions keep it too.
  if (function == BinaryFunction::kMinimum ||
      function == BinaryFunction::kMaximum) {
    const BinaryFunction plain = function == BinaryFunction::kMinimum
                                     ? BinaryFunction::kMin
                                     : BinaryFunction::kMax;
    if (AllNumbers(b)) return Apply(plain, a, b);
    if (AllNumbers(a)) return Apply(plain, b, a);
  }
  if (a.size() == size && LeavesUnchanged(function, b)) return a;
  if (too_long_) return a.size() == size ? a : b;

  may_be_undefined_ |= function == BinaryFunction::kPower ||
                       (function == BinaryFunction::kDivide && !AllConstant(b));

  // The operand that is not broadcast decides the order.
  const bool swapped = CountPlaces(b) > CountPlaces(a);
  std::vector<std::pair<Element, Element>> pairs(size);
  for (size_t i = 0; i < size; ++i) {
    pairs[i] = {at(swapped ? b : a, i), at(swapped ? a : b, i)};
  }
  const auto distinct = Distinct(pairs);
  if (!Fits(distinct.size())) return a.size() == size ? a : b;
  Elements left;
  Elements right;
  for (const auto& [first, second] : distinct) {
    left.push_back(swapped ? second : first);
    right.push_back(swapped ? first : second);
  }
  const int first = Materialize(Collapsed(std::move(left)));
  const int second = Materialize(Collapsed(std::move(right)));
  return Pick(Added(builder_.AddBinary(name_, function, first, second)),
              {Places(pairs, distinct)});
}

Elements Emitter::Choose(const Elements& condition, const Elements& yes,
                         const Elements& no) {
  if (yes == no || too_long_) return yes;
  const std::array<const Elements*, 3> operands = {&condition, &yes, &no};
  // The operand that is least broadcast decides the order.
  const size_t places[] = {CountPlaces(condition), CountPlaces(yes),
                           CountPlaces(no)};
  const size_t leader = std::max_element(places, places + 3) - places;
  std::vector<std::array<Element, 3>> triples(yes.size());
  for (size_t k = 0; k < 3; ++k) {
    const Elements& operand = *operands[(leader + k) % 3];
    for (size_t i = 0; i < triples.size(); ++i)
      triples[i][k] = operand[operand.size() == 1 ? 0 : i];
  }
  const auto distinct = Distinct(triples);
  if (!Fits(distinct.size())) return yes;
  int values[3] = {};
  for (size_t k = 0; k < 3; ++k) {
    Elements operand(distinct.size());
    for (size_t i = 0; i < operand.size(); ++i) operand[i] = distinct[i][k];
    values[(leader + k) % 3] = Materialize(Collapsed(std::move(operand)));
  }
  return Pick(Added(builder_.AddWhere(name_, values[0], values[1], values[2])),
              {Places(triples, distinct)});
}

Elements Emitter::Reduce(Reduction function, const Elements& x, int64_t runs) {
  const size_t run = x.size() / runs;
  if (run == 1) return x;
  // A kernel would add so few one by one.
  if (function == Reduction::kSum && run <= 3 && runs >= 16 &&
      !AllConstant(x)) {
    const auto term = [&](int64_t i) {
      return Pick(x, {Steps(runs, static_cast<int64_t>(run)), {i}});
    };
    const Elements sum = Apply(BinaryFunction::kAdd, term(0), term(1));
    return run == 2 ? sum : Apply(BinaryFunction::kAdd, sum, term(2));
  }
  if (!AllConstant(x)) {
    return ByRows(x, run, [&](const Elements& rows) {
      return Added(builder_.AddReduce(name_, function, Materialize(rows),
                                      static_cast<int>(rows.size() / run)));
    });
  }
  Elements y(runs);
  for (int64_t i = 0; i < runs; ++i)
    y[i] = FoldConstants(function, {&x[i * run], run});
  return y;
}

Elements Emitter::Multiply(Contract contract, const Elements& a,
                           const Elements& b) {
  const int values[] = {Materialize(a), Materialize(b)};
  return Added(builder_.AddContract(name_, contract, values[0], values[1]));
}

Elements Emitter::Select(const Elements& runs, const Elements& indices) {
  return Once({&runs, &indices}, [&] {
    const int values[] = {Materialize(runs), Materialize(indices)};
    return Added(builder_.AddSelect(name_, values[0], values[1]));
  });
}

Elements Emitter::Transform(Dft dft, const Elements& x) {
  return ByRows(x, dft.input_run(), [&](const Elements& rows) {
    return Added(builder_.AddDft(name_, dft, Materialize(rows)));
  });
}

void Emitter::Require(const Elements& conditions) {
  Elements distinct = Distinct(conditions);
  if (distinct.empty() || distinct == Elements{Element::Number(1)}) return;
  const auto count = static_cast<double>(distinct.size());
  distinct = Reduce(Reduction::kSum, distinct, 1);
  requirements_.push_back(
      count == 1 ? distinct[0]
                 : Apply(BinaryFunction::kEqual, distinct, count)[0]);
}

std::optional<int> Emitter::JoinRequirements() {
  if (requirements_.empty()) return std::nullopt;
  Require(std::exchange(requirements_, {}));
  return Materialize(requirements_);
}

Elements Emitter::Gru(const Elements& x, const Elements& h,
                      const Elements& state) {
  return Once({&x, &h, &state}, [&] {
    const int values[] = {Materialize(x), Materialize(h), Materialize(state)};
    return Added(builder_.AddGruCell(name_, values[0], values[1], values[2]));
  });
}

std::pair<Elements, Elements> Emitter::Lstm(const Elements& x,
                                            const Elements& h,
                                            const Elements& cell) {
  const Elements both = Once({&x, &h, &cell}, [&] {
    const int values[] = {Materialize(x), Materialize(h), Materialize(cell)};
    const GraphBuilder::LstmValues next =
        builder_.AddLstmCell(name_, values[0], values[1], values[2]);
    Elements results = Added(next.hidden);
    const Elements rest = Added(next.cell);
    results.insert(results.end(), rest.begin(), rest.end());
    return results;
  });
  const auto middle = both.begin() + static_cast<std::ptrdiff_t>(cell.size());
  return {{both.begin(), middle}, {middle, both.end()}};
}

absl::Status Emitter::CheckLimits() const {
  const auto exceeded = [](int64_t limit, const char* what) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the model needs more than ", limit, " ", what));
  };
  if (too_long_) return exceeded(kMaxDimension, "values in one vector");
  if (values_ > kMaxNodes) return exceeded(kMaxNodes, "layers");
  if (floats_ > kMaxModelValues) return exceeded(kMaxModelValues, "values");
  if (weights_ > most_weights_) return exceeded(most_weights_, "weights");
  return absl::OkStatus();
}

bool Emitter::Fits(size_t size) {
  too_long_ = too_long_ || size > size_t{kMaxDimension};
  return !too_long_;
}

Elements Emitter::ByRows(
    const Elements& x, size_t width,
    absl::FunctionRef<Elements(const Elements&)> compute) const {
  if (!merges_rows_) return compute(x);
  std::map<Elements, int64_t> numbers;
  std::vector<int64_t> places;
  Elements distinct;
  for (const Element* row = x.data(); row != x.data() + x.size();
       row += width) {
    const auto [found, is_new] =
        numbers.try_emplace({row, row + width}, numbers.size());
    if (is_new) distinct.insert(distinct.end(), row, row + width);
    places.push_back(found->second);
  }
  const Elements y = compute(distinct);
  const auto each = static_cast<int64_t>(y.size() / numbers.size());
  for (int64_t& place : places) place *= each;
  return Pick(y, {places, Steps(each, 1)});
}

Elements Emitter::Once(std::initializer_list<const Elements*> operands,
                       absl::FunctionRef<Elements()> compute) {
  if (!merges_rows_) return compute();
  std::vector<Elements> key;
  for (const Elements* operand : operands) key.push_back(*operand);
  Elements& result = computed_[key];
  if (result.empty()) result = compute();
  return result;
}

int Emitter::Materialize(const Elements& elements) {
  const int size = static_cast<int>(elements.size());
  const int first = elements.front().value();
  bool whole = first >= 0 && builder_.size(first) == size;
  for (int i = 0; whole && i < size; ++i) {
    whole = elements[i] == Element::At(first, i);
  }
  if (whole) return first;
  floats_ += size;
  if (AllConstant(elements)) {
    return builder_.AddConstant(name_, Floats(elements));
  }

  std::vector<int> inputs;
  std::map<int, int> starts;
  int end = 0;
  for (const Element element : elements) {
    if (!element.is_constant() && starts.emplace(element.value(), end).second) {
      inputs.push_back(element.value());
      end += builder_.size(element.value());
    }
  }
  Elements constants;
  std::vector<int32_t> indices(size, Gather::kZero);
  for (int i = 0; i < size; ++i) {
    if (!elements[i].is_constant()) {
      indices[i] = starts[elements[i].value()] + elements[i].offset();
    } else if (!elements[i].is_zero()) {
      indices[i] = end++;
      constants.push_back(elements[i]);
    }
  }
  if (!constants.empty()) {
    inputs.push_back(builder_.AddConstant(name_, Floats(constants)));
  }
  return builder_.AddGather(name_, std::move(inputs), std::move(indices));
}

Elements Emitter::Added(int value) {
  Elements elements(builder_.size(value));
  for (int i = 0; i < builder_.size(value); ++i) {
    elements[i] = Element::At(value, i);
  }
  ++values_;
  floats_ += builder_.size(value);
  return elements;
}

}  // namespace sparse_matmul::internal::importer
