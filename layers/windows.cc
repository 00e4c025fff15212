#include "layers/windows.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "layers/two_four.h"

namespace sparse_matmul::internal {
namespace {

// The non-zero weights of a row that no window has taken yet.
class RowQueue {
 public:
  RowQueue(const BlockCsr& matrix, int row) {
    ForEachInRow(matrix, row, [&](int col, const uint8_t* element) {
      if (!IsZero(matrix.type, element)) weights_.push_back({col, element});
    });
    weights_.push_back({matrix.cols, nullptr});
  }

  // Past the matrix once none is left.
  int col() const { return weights_[next_].col; }
  const uint8_t* element() const { return weights_[next_].element; }
  void Pop() { ++next_; }

 private:
  struct Weight {
    int col;
    const uint8_t* element;
  };

  std::vector<Weight> weights_;
  size_t next_ = 0;
};

// Where a lane stores a weight.
struct Place {
  int window;
  int row;
  int kept;  // Within the row's word.
  int pick;  // Its column within the window.
};

// Each window starts at the leftmost weight that remains, and takes all that it
// has room for. Calls `visit(place, element)` for each weight.
template <typename Visitor>
std::vector<int> LayWindows(const BlockCsr& matrix, TileFormat format, int top,
                            Visitor visit) {
  const int height = LayoutOf(format, matrix.type).height;
  const int width = LayoutOf(format, matrix.type).width;
  const int in_word = InputsInWord(matrix.type);
  std::vector<RowQueue> rows;
  rows.reserve(height);
  for (int row = 0; row < height; ++row) rows.emplace_back(matrix, top + row);
  std::vector<int> starts;
  while (true) {
    int start = matrix.cols;
    for (const RowQueue& queue : rows) start = std::min(start, queue.col());
    if (start == matrix.cols) return starts;
    start = std::min(start, matrix.cols - width);
    const auto window = static_cast<int>(starts.size());
    starts.push_back(start);
    const int end =
        start + (IsHalfWindow(format, matrix.type, window) ? width / 2 : width);
    for (int row = 0; row < height; ++row) {
      RowQueue& queue = rows[row];
      const uint8_t* last = nullptr;
      for (int kept = 0; kept < in_word && queue.col() < end; ++kept) {
        if (kept % 2 != 0 && PairSaturates(matrix.type, last, queue.element()))
          continue;
        last = queue.element();
        visit(Place{window, row, kept, queue.col() - start}, last);
        queue.Pop();
      }
    }
  }
}

}  // namespace

std::vector<int> WindowsOver(const BlockCsr& matrix, TileFormat format,
                             int top) {
  return LayWindows(matrix, format, top,
                    [](Place /*place*/, const uint8_t* /*element*/) {});
}

void FillWindows(const BlockCsr& matrix, TileFormat format, int top,
                 uint8_t* strip) {
  const ElementType type = matrix.type;
  const TileLayout layout = LayoutOf(format, type);
  const size_t size = SizeOf(type);
  const int pick_bytes = PicksOf(format, type).element_bytes;
  const int picks =
      static_cast<int>(sizeof(uint32_t)) / InputsInWord(type) / pick_bytes;
  LayWindows(matrix, format, top, [&](Place at, const uint8_t* element) {
    uint8_t* const step =
        strip + at.window / layout.depth * StepBytes(format, type);
    const int window = at.window % layout.depth;
    for (int i = 0; i < picks; ++i) {
      const int bit = WindowPickBit(format, type, window, at.row,
                                    (at.kept * picks + i) * pick_bytes);
      const int shifted = (at.pick * picks + i) << bit % 8;
      step[bit / 8] |= shifted & 0xFF;
      step[bit / 8 + 1] |= shifted >> 8;
    }
    const size_t slot =
        WeightSlot(layout, type, at.row, window * InputsInWord(type) + at.kept);
    std::memcpy(step + PickBytesOf(format, type) + slot * size, element, size);
  });
}

}  // namespace sparse_matmul::internal
