#include "layers/model/ops/linear.h"

#include <algorithm>
#include <vector>

#include "layers/model/graph/check_matrix.h"
#include "layers/model/ops/definition.h"
#include "layers/model/ops/epilogue_task.h"
#include "numerics/platform/status_macros.h"
#include "threading/prefetch.h"

namespace sparse_matmul::internal {
namespace {

// Some columns of a product.
struct Piece {
  const float* input;
  ptrdiff_t input_stride;
  float* output;
  Extent extent;
  Range cols;  // The other inputs are zeros.
};

// Writes the one row group of `weights`, reading them once for several
// positions or columns.
struct OnCpu {
  const PackedLinear* weights = nullptr;

  bool can_skip_zeros() const { return weights->can_skip_zeros(); }

  void operator()(const Frame& frame, const Piece& piece) const {
    weights->Multiply(piece.input, piece.input_stride, piece.extent.rows,
                      piece.cols, piece.output, piece.extent.stride,
                      frame.scratch, frame.sweep);
  }
};

// After an error, it writes nothing.
struct OnGpu {
  const OffloadedLinear* weights = nullptr;
  int stage = 0;

  static bool can_skip_zeros() { return false; }

  void operator()(const Frame& frame, const Piece& piece) const {
    GpuSession& gpu = *frame.gpu;
    const auto [rows, columns, stride] = piece.extent;
    for (int c = 0; c < columns && gpu.status.ok(); c += kMaxColumns) {
      gpu.status = weights->Multiply(
          piece.input + c * piece.input_stride, piece.input_stride,
          std::min(columns - c, kMaxColumns), piece.output + c * stride, stride,
          frame.scratch, *gpu.host_products[stage]);
    }
  }
};

template <typename Multiply>
class LinearTask {
 public:
  // It does `part` of the rows or units, whose `count` results start at
  // `output`.
  LinearTask(TaskMaker& maker, Multiply multiply, Range part, int count,
             Location output)
      : multiply_(multiply),
        epilogue_(maker, part.begin),
        input_(maker.Input(0).at),
        output_{output, count},
        cols_{0, multiply.weights->linear().matrix.weights.cols} {
    const Linear& linear = multiply.weights->linear();
    int most = maker.most_columns();
    if (linear.positions > 1) {
      runs_ = maker.stage().WindowRuns(linear.positions, cols_.size());
      if (multiply.can_skip_zeros()) unpadded_ = maker.stage().unpadded;
      rows_ = linear.matrix.weights.rows;
      const int in_column = std::max(static_cast<int>(unpadded_.size()), 1);
      piece_ = std::max(kFloatsInPiece / count / in_column / kFullTiles, 1) *
               kFullTiles;
      most = std::min((piece_ + kFullTiles) * in_column, linear.positions);
    }
    maker.NeedScratch(multiply.weights->scratch_bytes());
    maker.NeedScratch(epilogue_.scratch_bytes({count, most}));
  }

  void operator()(const Frame& frame) const {
    if (runs_.empty()) {
      const Piece piece = {frame[input_], frame.stride(input_),
                           frame[output_.at], frame.ExtentOf(output_), cols_};
      if (output_.at.space == Space::kShared)
        PrefetchToWrite(piece.output, output_.size * sizeof(float));
      multiply_(frame, piece);
      return epilogue_.RunOnColumns(frame, piece.output, piece.extent);
    }
    for (int column = 0; column < frame.columns; ++column)
      unpadded_.empty() ? RunAlong(frame, column) : RunAcross(frame, column);
  }

 private:
  // The epilogue finds a piece of this size in the level 1 cache.
  static constexpr int kFloatsInPiece = 3072;
  // Every kernel takes this many columns with none to spare.
  static constexpr int kFullTiles = 24;

  int NextPiece(int left) const {
    return left < piece_ + kFullTiles ? left : piece_;
  }

  void RunAlong(const Frame& frame, int column) const {
    ptrdiff_t position = 0;
    for (const WindowRun& run : runs_) {
      for (int done = 0; done < run.count;) {
        const int count = NextPiece(run.count - done);
        const Piece piece = {
            frame.InColumn(input_, column) + run.start +
                ptrdiff_t{done} * run.stride,
            run.stride,
            frame.InColumn(output_.at, column) + position * rows_,
            {output_.size, count, rows_},
            cols_};
        multiply_(frame, piece);
        epilogue_.RunOnPositions(frame, column, position, piece.output,
                                 piece.extent);
        done += count;
        position += count;
      }
    }
  }

  // A piece takes the same place from many runs, where the padding is alike.
  void RunAcross(const Frame& frame, int column) const {
    const auto runs = static_cast<int>(runs_.size());
    const int length = runs_[0].count;
    for (int first = 0; first < runs;) {
      const int count = NextPiece(runs - first);
      const ptrdiff_t position = ptrdiff_t{first} * length;
      const float* const input =
          frame.InColumn(input_, column) + runs_[first].start;
      float* const output =
          frame.InColumn(output_.at, column) + position * rows_;
      for (ptrdiff_t place = 0; place < length; ++place) {
        multiply_(frame, {input + place * runs_[0].stride,
                          runs_[1].start - runs_[0].start,
                          output + place * rows_,
                          {output_.size, count, ptrdiff_t{length} * rows_},
                          unpadded_[place]});
      }
      epilogue_.RunOnPositions(frame, column, position, output,
                               {output_.size, count * length, rows_});
      first += count;
    }
  }

  Multiply multiply_;
  EpilogueTask epilogue_;
  Location input_;
  Placed output_;  // Of one position.
  Range cols_;

  // Only with several positions.
  std::vector<WindowRun> runs_;
  std::vector<Range> unpadded_;
  int rows_ = 0;
  int piece_ = 0;
};

class LinearDefinition final : public Definition<Linear, schema::Linear> {
 public:
  const char* Name(const Linear& /*linear*/) const override { return "linear"; }

  absl::Status Check(const Linear& linear,
                     const NodeSizes& sizes) const override {
    SM_RETURN_IF_ERROR(CheckMatrix(linear.matrix));
    const BlockCsr& weights = linear.matrix.weights;
    const int64_t positions = linear.positions;
    SM_RETURN_IF_ERROR(
        sizes.Expect({positions * weights.cols}, {positions * weights.rows}));
    return CheckFloats("the bias", linear.bias, weights.rows);
  }

  uint32_t FormatNeeded(const Linear& linear) const override {
    return FormatNeededBy(linear.matrix);
  }

  flatbuffers::Offset<schema::Linear> Write(
      const Linear& linear, BufferWriter& writer) const override {
    const auto matrix = writer.Write(linear.matrix);
    const auto bias = writer.Write(linear.bias);
    return schema::CreateLinear(writer.builder(), matrix, bias,
                                linear.positions);
  }

  Linear Read(const schema::Linear& table,
              BufferReader& reader) const override {
    return {reader.Read(table.matrix()), reader.Read(table.bias()),
            table.positions()};
  }

  void MakeTasks(const Linear& linear, TaskMaker& maker) const override {
    const Location output = maker.Allocate();
    maker.TakeAllColumns();
    if (maker.stage().offloaded) {
      const int rows = linear.matrix.weights.rows;
      const OnGpu multiply{&maker.model().Offloaded(maker.number()),
                           maker.number()};
      return maker.GiveToAll(
          LinearTask(maker, multiply, {0, rows}, rows, output));
    }
    maker.ForEachPart([&](int worker, Range part) {
      const PackedLinear& weights =
          maker.model().Weights(maker.number(), worker);
      // A cell's terms are private, and a worker keeps just its own.
      return LinearTask(
          maker, OnCpu{&weights}, part, weights.rows(0),
          maker.stage().cell == kNone ? output + part.begin : output);
    });
  }

  std::vector<Placed> Reads(const Linear& linear, const PlacedStage& placed,
                            int worker) const override {
    std::vector<Placed> reads = placed.Inputs();
    if (linear.positions != 1 || placed.stage().offloaded) return reads;
    const PackedModel& model = placed.model();
    reads[0] = reads[0].Part(model.Weights(placed.number(), worker).columns());
    for (size_t i = 1; i < reads.size(); ++i) {
      if (reads[i].size > 1)
        reads[i] = reads[i].Part(model.PartOf(placed.number(), worker));
    }
    return reads;
  }
};

}  // namespace

const Definition<Linear, schema::Linear>& DefinitionOf(
    const Linear& /*linear*/) {
  static constexpr LinearDefinition kDefinition;
  return kDefinition;
}

}  // namespace sparse_matmul::internal
