// Arithmetic on the length of the time axis. A result is a number only if it is
// the same for every length, and Symbol::kUnknown if no other symbol says it.

#ifndef TOOLS_IMPORT_FRONT_TIME_LENGTH_H_
#define TOOLS_IMPORT_FRONT_TIME_LENGTH_H_

#include <cstdint>
#include <optional>

#include "layers/model/ops/operations.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

// No sequence is taken to be longer, since exporters write this or a larger
// number for "to the end".
inline constexpr int64_t kLongestSequence = 1'000'000'000;

// scale * length + offset.
struct Length {
  bool operator==(const Length& other) const {
    return scale == other.scale && offset == other.offset;
  }

  int64_t scale = 1;
  int64_t offset = 0;
};

Element ToElement(Length length, Symbol symbol = Symbol::kLength);
// Nothing for a plain number, or for another kind of symbol.
std::optional<Length> AsLength(Element x);

// The size of each axis of `x`, over the whole sequence.
Elements Sizes(const Tensor& x);

// In the rest, at least one operand is a symbol, and both are constants.

// Division gives a result only if it leaves no remainder.
Element CombineLengths(BinaryFunction function, Element a, Element b);
// Division of integers.
Element LengthQuotient(Element a, Element b);
Element LengthRemainder(Element a, Element b);

// Each gives 0, 1 or a symbol.
Element LengthIsLess(Element a, Element b);
Element LengthIsEqual(Element a, Element b);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_TIME_LENGTH_H_
