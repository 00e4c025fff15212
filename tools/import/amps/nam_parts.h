// What the architectures of a .nam file are made of.

#ifndef TOOLS_IMPORT_AMPS_NAM_PARTS_H_
#define TOOLS_IMPORT_AMPS_NAM_PARTS_H_

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "tools/import/amps/field.h"
#include "tools/import/amps/network.h"

namespace sparse_matmul::internal::importer::amps {

// The one list of a model's weights, which its layers use up in turn.
class NamWeights {
 public:
  explicit NamWeights(Field field)
      : field_(std::move(field)), all_(field_.Floats()) {}

  // It is empty if there are too few.
  std::vector<float> Take(int64_t count);
  float TakeOne();

  // Fills in a kernel that has its sizes.
  Kernel Take(Kernel kernel, bool bias);

  void CheckUsedUp() const;

 private:
  Field field_;
  std::vector<float> all_;
  size_t used_ = 0;
};

// `field` is a name, or an object with a type. `x` may be the first few of
// `channels`.
Elements ActivateAsNam(const Field& field, const Elements& x, int channels,
                       Network& network);

}  // namespace sparse_matmul::internal::importer::amps

#endif  // TOOLS_IMPORT_AMPS_NAM_PARTS_H_
