// All that the runtime asks of an operation. Each answers in its own source
// file.

#ifndef LAYERS_MODEL_OPS_DEFINITION_H_
#define LAYERS_MODEL_OPS_DEFINITION_H_

#include <cstdint>
#include <type_traits>
#include <vector>

#include "absl/status/status.h"
#include "layers/model/file/buffer.h"
#include "layers/model/graph/checks.h"
#include "layers/model/plan/task_maker.h"

namespace sparse_matmul::internal {

// `Table` is what holds an `Op` in model.fbs.
template <typename Op, typename Table>
class Definition {
 public:
  // As `inspect` prints it, for an operation that is valid.
  virtual const char* Name(const Op& op) const = 0;

  // A step checks nothing, so this must prove that the tasks stay in bounds.
  virtual absl::Status Check(const Op& op, const NodeSizes& sizes) const = 0;

  // The oldest format that can hold it.
  virtual uint32_t FormatNeeded(const Op& op) const = 0;
  virtual flatbuffers::Offset<Table> Write(const Op& op,
                                           BufferWriter& writer) const = 0;
  virtual Op Read(const Table& table, BufferReader& reader) const = 0;

  // `op` outlives the tasks.
  virtual void MakeTasks(const Op& op, TaskMaker& maker) const = 0;

  // What the task of `worker`, which has a part, will read. It waits for the
  // peers that write this, and for no others.
  virtual std::vector<Placed> Reads(const Op& /*op*/, const PlacedStage& placed,
                                    int /*worker*/) const {
    return placed.Inputs();
  }

 protected:
  ~Definition() = default;
};

// For an operation that has no fields, and is in every format from `kFormat`.
template <typename Op, typename Table, uint32_t kFormat>
class FieldlessDefinition : public Definition<Op, Table> {
 public:
  static_assert(std::is_empty_v<Op>);

  uint32_t FormatNeeded(const Op& /*op*/) const final { return kFormat; }
  flatbuffers::Offset<Table> Write(const Op& /*op*/,
                                   BufferWriter& writer) const final {
    return typename Table::Builder(writer.builder()).Finish();
  }
  Op Read(const Table& /*table*/, BufferReader& /*reader*/) const final {
    return {};
  }

 protected:
  ~FieldlessDefinition() = default;
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_OPS_DEFINITION_H_
