#include "tools/import/pytorch/things.h"

#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "tools/import/pytorch/known_layers.h"

namespace sparse_matmul::internal::pytorch {
namespace {

using Kind = Thing::Kind;
using Numbers = std::vector<int>;

bool OnlyCopies(absl::string_view function) {
  return IsAmong(function, "clone contiguous detach to");
}

// Those of the arguments that are written out.
Numbers NumbersIn(const Things& arguments) {
  Numbers numbers;
  for (const Thing* leaf : Leaves(arguments)) {
    if (int number = 0;
        leaf->kind == Kind::kWord && absl::SimpleAtoi(leaf->text, &number))
      numbers.push_back(number);
  }
  return numbers;
}

// A slice's arguments are the tensor, the axis, the start, the end and the
// step.
bool KeepsAll(const Things& arguments) {
  constexpr absl::string_view kWhole[] = {"None 0", "None 9223372036854775807",
                                          "1"};
  for (size_t i = 2; i < arguments.size(); ++i) {
    if (i - 2 >= std::size(kWhole) ||
        !IsAmong(arguments[i].text, kWhole[i - 2]))
      return false;
  }
  return true;
}

void Reshape(const Things& sizes, Thing& x) {
  for (size_t i = 0; i < sizes.size(); ++i) {
    const bool is_last = i + 1 == sizes.size();
    // Another tensor's size is taken for that of the batch or of time.
    if (sizes[i].text != (is_last ? "-1" : "1") &&
        (is_last || sizes[i].kind != Kind::kOther))
      x.is_split = true;
    if (i < 2) x.is_single[i] = sizes[i].text == "1";
  }
  if (sizes.empty()) x.is_split = true;
}

// In a step, every axis but the features' has size 1. So nothing moves, unless
// the features have been spread over several.
std::optional<Thing> RearrangeSignal(absl::string_view function,
                                     const Things& arguments) {
  const Thing& given = arguments[0];
  const Numbers numbers = NumbersIn(arguments);
  Thing x = given;
  x.is_single[0] = x.is_single[1] = false;
  if (IsAmong(function, "permute transpose")) {
    const bool swaps_batch_and_time =
        function == "permute"
            ? numbers == Numbers{1, 0, 2}
            : numbers == Numbers{0, 1} || numbers == Numbers{1, 0};
    if (x.is_split || !swaps_batch_and_time) return std::nullopt;
    x.is_split = true;  // There may have been only two axes.
    x.is_single[0] = given.is_single[1];
    x.is_single[1] = given.is_single[0];
  } else if (IsAmong(function, "reshape view")) {
    Reshape(arguments.back().items, x);
  } else if (IsAmong(function, "squeeze unsqueeze")) {
    const int axis = numbers.size() == 1 ? numbers[0] : -1;
    if (axis == -1 || axis > 1) x.is_split = true;
    if (function == "unsqueeze") {
      // A recurrent layer takes three axes.
      x.is_single[0] = axis == 0 || axis == -3 || given.is_single[0];
      x.is_single[1] = axis == 1 || axis == -2 || given.is_single[0];
    }
  } else if (function != "flatten") {
    return std::nullopt;
  }
  return x;
}

}  // namespace

Thing ListOf(Things items) {
  return {Kind::kList, {}, nullptr, {}, 0, std::move(items)};
}

Thing Zeros() { return {Kind::kWord, "None"}; }

bool IsZeros(const Thing& thing) {
  return thing.kind == Kind::kWord && thing.text == "None";
}

Thing PartOf(const Thing& whole, size_t index) {
  if (whole.kind == Kind::kStored)
    return {Kind::kStored, absl::StrCat(whole.text, " ", index)};
  if (IsZeros(whole)) return whole;
  return index < whole.items.size() ? whole.items[index] : Thing();
}

// NOLINTBEGIN(misc-no-recursion): their sizes are bounded as they are made.
std::vector<const Thing*> Leaves(const Things& things) {
  std::vector<const Thing*> leaves;
  for (const Thing& thing : things) {
    if (thing.kind != Kind::kList) leaves.push_back(&thing);
    for (const Thing* leaf : Leaves(thing.items)) leaves.push_back(leaf);
  }
  return leaves;
}

int64_t SizeOf(const Thing& thing) {
  int64_t size = 1 + static_cast<int64_t>(thing.text.size() / sizeof(Thing));
  for (const Thing& item : thing.items) size += SizeOf(item);
  return size;
}
// NOLINTEND(misc-no-recursion)

bool Rearranges(absl::string_view function) {
  return OnlyCopies(function) ||
         IsAmong(function,
                 "expand flatten permute repeat reshape select slice squeeze "
                 "transpose unsqueeze view");
}

std::optional<Thing> Rearrange(absl::string_view function,
                               const Things& arguments) {
  constexpr int kFloat = 6;
  constexpr int kDouble = 7;
  Thing x = arguments[0];
  const Numbers numbers = NumbersIn(arguments);
  if (function == "to" && !numbers.empty() && numbers[0] != kFloat &&
      numbers[0] != kDouble)
    return std::nullopt;
  if (OnlyCopies(function) || (function == "slice" && KeepsAll(arguments)))
    return x;
  if (x.kind == Kind::kSignal) return RearrangeSignal(function, arguments);
  const bool picks = IsAmong(function, "select slice");
  if (x.kind == Kind::kHidden || x.kind == Kind::kCell) {
    x.is_split = true;
    return picks ? std::nullopt : std::optional(x);
  }
  if (x.kind != Kind::kStored) return IsZeros(x) ? x : Thing();
  for (size_t i = 1; picks && i < arguments.size(); ++i)
    absl::StrAppend(&x.text, " ", arguments[i].text);
  return x;
}

}  // namespace sparse_matmul::internal::pytorch
