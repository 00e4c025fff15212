// The instructions of one step of a product, worked out at compile time for any
// tile layout, arithmetic and batch size. schedule.h then orders them.

#ifndef NUMERICS_KERNELS_NEON_PROGRAM_H_
#define NUMERICS_KERNELS_NEON_PROGRAM_H_

#include "numerics/kernels/generic/prelude.h"

namespace sparse_matmul::internal::neon {

enum class Arithmetic {
  kFloat32,
  kBfloat16,
  kFloat16,
  kFixed16,
  kInt8,
  kInt8Dot,  // With the dot-product extension.
  // The same, on the inputs' low and high bytes apart. A low byte is made
  // signed by taking 128 off, which `Strips::corrections` puts back.
  kInt8x16Dot,
};

constexpr bool IsDot(Arithmetic arithmetic) {
  return arithmetic >= Arithmetic::kInt8Dot;
}

// The registers that a pass may give to sums.
inline constexpr int kMaxSums = 16;

// What follows from the arithmetic, the layout and the batch size.
struct Shape {
  Arithmetic arithmetic;
  TileLayout layout;
  int batch;
  // Each step takes the inputs after those of the last, and has no indices.
  bool dense = false;
  bool windows = false;  // Whether the tiles are.

  constexpr bool is_float() const { return arithmetic < Arithmetic::kFixed16; }
  constexpr bool is_int8() const {
    return arithmetic == Arithmetic::kInt8 ||
           arithmetic == Arithmetic::kInt8Dot;
  }
  constexpr bool is_int8x16() const {
    return arithmetic == Arithmetic::kInt8x16Dot;
  }

  constexpr int input_bytes() const {
    return is_float() ? 4 : is_int8() ? 1 : 2;
  }
  constexpr int weight_bytes() const {
    return arithmetic == Arithmetic::kFloat32 ? 4
           : arithmetic >= Arithmetic::kInt8  ? 1
                                              : 2;
  }

  // Of a step, whose picks come before its weights.
  constexpr int pick_bytes() const {
    return windows ? kPickBytes * layout.depth / 2 : 0;
  }
  constexpr int step_bytes() const {
    return pick_bytes() + groups() * group_bytes();
  }

  // The weights that one load brings. Half floats fill a register once widened.
  constexpr int load_weights() const {
    return is_float() ? 4 : 16 / weight_bytes();
  }

  // The products that one multiplication adds to each word of a sum.
  constexpr int word_weights() const {
    return IsDot(arithmetic) ? 4 : is_int8() ? 2 : 1;
  }

  // The parts of an input, each of which has sums of its own.
  constexpr int parts() const { return is_int8x16() ? 2 : 1; }

  // For `WeightSlot`. Where a tile has rows enough, each word of a sum is a row
  // of its own, and is multiplied by one element of the tile's inputs. A window
  // is one group.
  constexpr int group_cols() const {
    if (windows) return 4 / weight_bytes();
    return layout.height == 1 && layout.width > 1 ? layout.width
                                                  : word_weights();
  }
  constexpr int groups() const {
    return windows ? layout.depth : layout.step_cols() / group_cols();
  }
  constexpr int group_bytes() const {
    return layout.step_rows() * group_cols() * weight_bytes();
  }
  constexpr int row_words() const { return group_cols() / word_weights(); }
  constexpr int RegistersFor(int rows) const {
    return rows * row_words() * parts() / 4;
  }

  // The columns whose inputs come in one load. If a step had just one, it could
  // not start until the last multiplication of the step before had.
  constexpr int shared_cols() const {
    const bool split = arithmetic == Arithmetic::kFixed16 && batch == 1 &&
                       layout.step_indices() == 1;
    return split ? layout.width / 2 : layout.width;
  }

  // A step deals its groups among this many copies of each sum, so that no
  // multiplication waits for the one before. That decides how floats round, so
  // for them it cannot depend on the batch.
  constexpr int chains() const {
    const int wanted = is_float() ? 8 / RegistersFor(stretch_rows())
                                  : 4 / (RegistersFor(stretch_rows()) * batch);
    return std::clamp(wanted, 1, std::min(groups(), 4));
  }

  // Rows that share inputs or a register of weights, and so go together.
  constexpr int stretch_rows() const {
    return std::max(layout.height, load_weights() / group_cols());
  }

  // A pass over a strip computes as many rows as have room for their sums.
  constexpr int pass_rows() const {
    const int least = std::min(layout.step_rows(), is_float() ? 4 : 8);
    // Two lanes' inputs at a time take the room of some sums.
    const int room =
        batch > 1 && stretch_rows() > layout.height ? 12 : kMaxSums;
    int rows = layout.step_rows();
    while (rows > least && SumsFor(rows) > room) rows /= 2;
    return rows;
  }
  constexpr int SumsFor(int rows) const {
    return chains() * batch * RegistersFor(rows);
  }
  constexpr int sums() const { return SumsFor(pass_rows()); }

  // In LLVM's model of the A55, a load can start beside an integer
  // multiplication only if its offset is in a register. Other cores do not
  // mind.
  constexpr bool offsets_in_registers() const {
    return !is_float() && layout.step_indices() <= 8;
  }
};

constexpr ElementType TypeOf(Arithmetic arithmetic) {
  constexpr ElementType kTypes[] = {
      ElementType::kFloat32, ElementType::kBfloat16, ElementType::kFloat16,
      ElementType::kFixed16, ElementType::kInt8,     ElementType::kInt8,
      ElementType::kInt8x16};
  return kTypes[static_cast<int>(arithmetic)];
}

constexpr Shape ShapeOf(Arithmetic arithmetic, TileFormat format, int batch) {
  return {arithmetic, LayoutOf(format, TypeOf(arithmetic)), batch,
          /*dense=*/false, format == TileFormat::kWindow};
}

// The operands `a`, `b` and `c` are the results of earlier ops. schedule.h
// knows the three kinds by their order.
enum class Code {
  kLoadIndex,    // Number `at` of the step.
  kLoadNext,     // `bytes` of dense input, from `at` bytes into the step's.
  kLoadWeights,  // `bytes` from `at` bytes past the pointer.
  kLoadInput,    // `bytes` from `at` bytes past where `a` points, in `column`.

  kAddress,         // Of the input with index `a`.
  kAdvanceIndices,  // Or a dense input.
  kAdvanceWeights,  // By `bytes`.
  kCountDown,

  kJoin,          // The first `bytes` of `a`, and then of `b`.
  kWiden,         // Half floats `a`.
  kRepeat,        // Pair `element` of the bytes of `a`.
  kNibbles,       // The low or the high `half` of each byte of `a`.
  kPick,          // The bytes of `a` that `b` names.
  kPartBytes,     // The low bytes of four numbers `a`, and then the high ones.
  kSignLowBytes,  // Takes 128 off the first four bytes of `a`.
  kMultiply,      // `half` of the bytes of `a` and `b`, to 16 bits.
  kMultiplyMore,  // The same, added to `c`.
  kAddPairs,      // Of `a`, to `sum`.
  kMultiplyAdd,   // `half` of `a` times `b`, or its `element`, to `sum`.
};

inline constexpr int kNone = -1;

struct Op {
  Code code = Code::kCountDown;
  int a = kNone;
  int b = kNone;
  int c = kNone;
  int sum = kNone;  // By chain, then by column, then by row.
  int at = 0;
  int bytes = 0;
  int column = 0;
  int half = 0;
  int element = kNone;
  bool by_index = false;  // Whether a load's `a` is an index, not an address.
};

struct Program {
  static constexpr int kMaxOps = 208;

  Op ops[kMaxOps];
  int size = 0;
};

class ProgramWriter {
 public:
  explicit constexpr ProgramWriter(Shape shape)
      : shape_(shape),
        layout_(shape.layout),
        group_cols_(shape.group_cols()),
        groups_(shape.groups()),
        chains_(shape.chains()),
        shared_cols_(shape.shared_cols()),
        column_sums_(shape.RegistersFor(shape.pass_rows())),
        halves_(shape.load_weights() / shape.word_weights() * shape.parts() /
                4) {
    Append({Code::kCountDown});
    // Tile by tile, so that few inputs are needed at a time. Without dot
    // products, int8 also holds products from one group to the next.
    const int loads = column_sums_ / halves_;
    const int stretch =
        shape.arithmetic == Arithmetic::kInt8
            ? 1
            : std::min(shape.RegistersFor(shape.stretch_rows()) / halves_,
                       loads);
    for (int first = 0; first < loads; first += stretch) {
      for (int group = 0; group < groups_; ++group) {
        for (int i = first; i < first + stretch; ++i) AddLoad(group, i);
      }
    }
    Append({Code::kAdvanceIndices});
    AdvanceWeightsTo(shape.step_bytes());
  }

  constexpr const Program& program() const { return program_; }

 private:
  static constexpr int kMaxTiles = 16;

  constexpr int Append(Op op) {
    program_.ops[program_.size] = op;
    return program_.size++;
  }

  // Loads register `number` of a group's weights, and multiplies it.
  constexpr void AddLoad(int group, int number) {
    const int count = shape_.load_weights();
    const int weights = LoadWeights(group, number);
    int inputs[kMaxBatch][2] = {};
    for (int column = 0; column < shape_.batch; ++column) {
      for (int half = 0; half < halves_; ++half) {
        const int first = number * count + half * count / halves_;
        int& input = inputs[column][half];
        if (layout_.height > 1 && !shape_.windows) {
          input = SharedInputs(group, first, column);
        } else if (half > 0) {
          input = inputs[column][0];
        } else {
          input = shape_.windows ? Pick(group, number, column)
                                 : Gather(group, first, count, column);
        }
      }
    }
    for (int column = 0; column < shape_.batch; ++column) {
      for (int half = 0; half < halves_; ++half) {
        Op op{Code::kMultiplyAdd, weights, inputs[column][half]};
        op.half = half;
        if (shape_.is_int8x16()) {
          op.element = half;
        } else if (layout_.height > 1 && !shape_.windows) {
          op.element = group * group_cols_ % shared_cols_ / group_cols_;
        }
        const int sum =
            (group % chains_ * shape_.batch + column) * column_sums_ +
            number * halves_ + half;
        if (shape_.arithmetic == Arithmetic::kInt8) {
          MultiplyBytes(op, group, sum, products_[column][half]);
        } else {
          op.sum = sum;
          Append(op);
        }
      }
    }
  }

  constexpr int LoadWeights(int group, int number) {
    const int bytes = shape_.load_weights() * shape_.weight_bytes();
    const int loaded = LoadFromStep(
        shape_.pick_bytes() + group * shape_.group_bytes() + number * bytes,
        bytes);
    return bytes < 16 ? Append({Code::kWiden, loaded}) : loaded;
  }

  constexpr int LoadFromStep(int at, int bytes) {
    Op load{Code::kLoadWeights};
    load.bytes = bytes;
    // There are not registers for every offset.
    constexpr int kMaxOffsets = 16;
    if (shape_.offsets_in_registers() && weight_loads_ == kMaxOffsets) {
      AdvanceWeightsTo(at);
    }
    ++weight_loads_;
    load.at = at - advanced_;
    return Append(load);
  }

  constexpr void AdvanceWeightsTo(int at) {
    Op advance{Code::kAdvanceWeights};
    advance.bytes = at - advanced_;
    Append(advance);
    advanced_ = at;
    weight_loads_ = 0;
  }

  // Two products of numbers in [-127, 127] add up in 16 bits, so groups go in
  // twos.
  constexpr void MultiplyBytes(Op op, int group, int sum, int& products) {
    if (op.element != kNone) {
      Op repeat{Code::kRepeat, op.b};
      repeat.element = op.element;
      int& known = repeats_[op.b][op.element];
      if (known == 0) known = Append(repeat);
      op.b = known;
    }
    const bool second = group % 2 != 0;
    op.code = second ? Code::kMultiplyMore : Code::kMultiply;
    op.c = second ? products : kNone;
    products = Append(op);
    if (second || group + 1 == groups_) {
      Append({Code::kAddPairs, products, kNone, kNone, sum});
    }
  }

  // The inputs that the rows of a tall tile share, for the rows that start at
  // weight `first` of a group.
  constexpr int SharedInputs(int group, int first, int column) {
    const int part = ColumnOf(group, first) % layout_.width / shared_cols_;
    int& known = shared_inputs_[TileOf(group, first)][part][column];
    if (known != 0) return known;
    known = LoadInput(group, first, shared_cols_, column);
    if (shape_.is_int8x16())
      known = Append({Code::kSignLowBytes, Append({Code::kPartBytes, known})});
    return known;
  }

  // The inputs that meet register `number` of a window's weights.
  constexpr int Pick(int window, int number, int column) {
    int& nibbles = nibbles_[window][number];
    if (nibbles == 0) {
      int& picks = picks_[window / 2][number];
      if (picks == 0)
        picks = LoadFromStep(window / 2 * kPickBytes + number * 16, 16);
      Op unpack{Code::kNibbles, picks};
      unpack.half = window % 2;
      nibbles = Append(unpack);
    }
    int& inputs = shared_inputs_[window][0][column];
    if (inputs == 0) inputs = LoadInput(window, 0, layout_.width, column);
    return Append({Code::kPick, inputs, nibbles});
  }

  // The inputs that meet `count` weights from `first` on, in their order.
  constexpr int Gather(int group, int first, int count, int column) {
    const int piece = std::min(layout_.width, count);
    int pieces[8] = {};
    int left = count / piece;
    for (int i = 0; i < left; ++i) {
      pieces[i] = LoadInput(group, first + i * piece, piece, column);
    }
    for (Op join{Code::kJoin}; left > 1; left /= 2) {
      join.bytes = count / left * shape_.input_bytes();
      for (int i = 0; i < left; i += 2) {
        join.a = pieces[i];
        join.b = pieces[i + 1];
        pieces[i / 2] = Append(join);
      }
    }
    return pieces[0];
  }

  // Loads `count` inputs, from the one that meets weight `first` of a group.
  constexpr int LoadInput(int group, int first, int count, int column) {
    Op load{Code::kLoadNext};
    load.at = ColumnOf(group, first) % layout_.width * shape_.input_bytes();
    load.bytes = count * shape_.input_bytes();
    if (shape_.dense) return Append(load);

    const int tile = TileOf(group, first);
    // A load can scale an index only by its own size.
    const bool by_index = layout_.width == 1 || shape_.input_bytes() == 1;
    if (addresses_[tile] == 0) {
      Op index{Code::kLoadIndex};
      index.at = tile;
      addresses_[tile] = Append(index);
      if (!by_index)
        addresses_[tile] = Append({Code::kAddress, addresses_[tile]});
    }
    load.code = Code::kLoadInput;
    load.a = addresses_[tile];
    load.by_index = by_index;
    load.column = column;
    return Append(load);
  }

  // Where a weight of a group lies in the step.
  constexpr int ColumnOf(int group, int weight) const {
    return group * (shape_.windows ? layout_.width : group_cols_) +
           weight % group_cols_;
  }
  constexpr int TileOf(int group, int weight) const {
    return weight / group_cols_ / layout_.height * layout_.depth +
           ColumnOf(group, weight) / layout_.width;
  }

  const Shape shape_;
  const TileLayout layout_;
  const int group_cols_;
  const int groups_;
  const int chains_;
  const int shared_cols_;
  const int column_sums_;  // Registers, in one chain.
  const int halves_;       // Multiplications for each register of weights.
  Program program_;
  int advanced_ = 0;      // Bytes into the step that the weights' pointer is.
  int weight_loads_ = 0;  // Since it moved.

  // Ops that others reuse, or 0 if there is none yet.
  int addresses_[kMaxTiles] = {};  // Or indices.
  int shared_inputs_[kMaxTiles][2][kMaxBatch] = {};
  int picks_[kMaxTiles / 2][2] = {};
  int nibbles_[kMaxTiles][2] = {};
  int repeats_[Program::kMaxOps][2] = {};
  int products_[kMaxBatch][2] = {};
};

}  // namespace sparse_matmul::internal::neon

#endif  // NUMERICS_KERNELS_NEON_PROGRAM_H_
