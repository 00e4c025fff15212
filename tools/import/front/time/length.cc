#include "tools/import/front/time/length.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>

namespace sparse_matmul::internal::importer {
namespace {

Element Unknown() { return Element::Symbolic(Symbol::kUnknown); }
Element Truth(bool holds) { return Element::Number(holds ? 1 : 0); }

// scale * variable + offset, where the variable is the turn or the length.
struct Line {
  double scale = 0;
  double offset = 0;
  bool of_turn = false;
  double least = 1;  // Of the variable.
};

std::optional<Line> AsLine(Element x) {
  if (!x.is_length()) {
    if (std::isnan(x.number())) return std::nullopt;
    return Line{0, x.number(), false, 0};
  }
  Line line{static_cast<double>(x.scale()), static_cast<double>(x.offset())};
  if (x.symbol() == Symbol::kTurn) {
    line.of_turn = true;
    line.least = 0;
  } else if (x.symbol() == Symbol::kSize) {
    line.least = std::max(1.0, -line.offset / line.scale);
  } else if (x.symbol() != Symbol::kLength) {
    return std::nullopt;
  }
  return line;
}

Element FromLine(double scale, double offset, bool of_turn) {
  if (scale == 0) return Element::Number(offset);
  for (const double term : {scale, offset}) {
    if (static_cast<double>(ToInteger(term)) != term) return Unknown();
  }
  return Element::Symbolic(of_turn ? Symbol::kTurn : Symbol::kLength,
                           static_cast<int32_t>(scale),
                           static_cast<int32_t>(offset));
}

bool ShareVariable(const Line& a, const Line& b) {
  return a.scale == 0 || b.scale == 0 || a.of_turn == b.of_turn;
}

struct Bounds {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

// Of a - b, over all lengths and turns.
Bounds Difference(Element a, Element b) {
  const std::optional<Line> x = AsLine(a);
  const std::optional<Line> y = AsLine(b);
  if (!x || !y) return {};
  constexpr double kMost = kLongestSequence;
  const double offset = x->offset - y->offset;
  const auto between = [&](double one, double other) {
    return Bounds{offset + std::min(one, other), offset + std::max(one, other)};
  };
  if (ShareVariable(*x, *y)) {
    const double scale = x->scale - y->scale;
    return between(scale * std::max(x->least, y->least), scale * kMost);
  }
  if (x->scale != y->scale) return {};
  // The turn is less than the length.
  const double scale = x->of_turn ? -x->scale : x->scale;
  return between(scale, scale * kMost);
}

// Whether `a` is a multiple of `b`, but for its offset, and is never negative.
bool StepsBy(Element a, Element b) {
  return a.is_length() && b.is_integer() && b.integer() > 0 &&
         Difference(a, Element()).low >= 0 && a.scale() % b.integer() == 0;
}

}  // namespace

Element ToElement(Length length, Symbol symbol) {
  const Element x = FromLine(static_cast<double>(length.scale),
                             static_cast<double>(length.offset), false);
  return AsLength(x) ? Element::Symbolic(symbol, x.scale(), x.offset()) : x;
}

std::optional<Length> AsLength(Element x) {
  if (!x.is_length() ||
      (x.symbol() != Symbol::kLength && x.symbol() != Symbol::kSize)) {
    return std::nullopt;
  }
  return Length{x.scale(), x.offset()};
}

Elements Sizes(const Tensor& x) {
  Elements sizes;
  for (const int64_t size : x.shape) sizes.push_back(Element::Integer(size));
  if (x.time) {
    sizes[x.time->axis] =
        ToElement({x.frames(), x.time->extra()}, Symbol::kSize);
  }
  return sizes;
}

Element CombineLengths(BinaryFunction function, Element a, Element b) {
  if (function == BinaryFunction::kMin || function == BinaryFunction::kMax) {
    const Bounds difference = Difference(a, b);
    if (difference.low < 0 && difference.high > 0) return Unknown();
    return (difference.high <= 0) == (function == BinaryFunction::kMin) ? a : b;
  }
  const std::optional<Line> x = AsLine(a);
  const std::optional<Line> y = AsLine(b);
  if (!x || !y || !ShareVariable(*x, *y)) return Unknown();
  const bool of_turn = x->of_turn || y->of_turn;
  if (function == BinaryFunction::kAdd) {
    return FromLine(x->scale + y->scale, x->offset + y->offset, of_turn);
  }
  if (function == BinaryFunction::kSubtract) {
    return FromLine(x->scale - y->scale, x->offset - y->offset, of_turn);
  }
  if (function == BinaryFunction::kMultiply && x->scale * y->scale == 0) {
    return FromLine(x->scale * y->offset + y->scale * x->offset,
                    x->offset * y->offset, of_turn);
  }
  if (function != BinaryFunction::kDivide) return Unknown();
  if (y->scale == 0) {
    return FromLine(x->scale / y->offset, x->offset / y->offset, of_turn);
  }
  const bool proportional = x->scale * y->offset == y->scale * x->offset;
  return proportional && !of_turn ? Element::Number(x->scale / y->scale)
                                  : Unknown();
}

Element LengthQuotient(Element a, Element b) {
  if (StepsBy(a, b)) {
    a = CombineLengths(BinaryFunction::kSubtract, a, LengthRemainder(a, b));
  }
  const Element exact = CombineLengths(BinaryFunction::kDivide, a, b);
  return exact.is_length() ? exact
                           : Element::Number(std::trunc(exact.number()));
}

Element LengthRemainder(Element a, Element b) {
  if (!StepsBy(a, b)) return Unknown();
  const int64_t divisor = b.integer();
  return Element::Integer((a.offset() % divisor + divisor) % divisor);
}

Element LengthIsLess(Element a, Element b) {
  const Bounds difference = Difference(a, b);
  if (difference.high < 0) return Truth(true);
  if (difference.low >= 0) return Truth(false);
  const bool next = a == Element::Symbolic(Symbol::kTurn, 1, 1) &&
                    AsLength(b) == Length{1, 0};
  return next ? Element::Symbolic(Symbol::kHasNextTurn) : Unknown();
}

Element LengthIsEqual(Element a, Element b) {
  const Bounds difference = Difference(a, b);
  if (difference.low > 0 || difference.high < 0) return Truth(false);
  return difference.low == difference.high ? Truth(true) : Unknown();
}

}  // namespace sparse_matmul::internal::importer
