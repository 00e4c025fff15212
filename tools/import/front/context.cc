#include "tools/import/front/context.h"

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "tools/import/front/time/time_axis.h"

namespace sparse_matmul::internal::importer {

void AddRefusal(Findings& findings, const std::string& what,
                const absl::Status& cause) {
  findings.mixes_steps = findings.mixes_steps || IsMixesSteps(cause);
  findings.loses_time = findings.loses_time || IsLosesTime(cause);
  findings.needs_one_frame = findings.needs_one_frame || IsNeedsOneFrame(cause);
  findings.refusals.push_back(absl::StrCat(what, ": ", cause.message()));
}

std::vector<std::string> WithoutRepeats(const std::vector<std::string>& lines) {
  std::set<std::string> seen;
  std::vector<std::string> firsts;
  for (const std::string& line : lines) {
    if (seen.insert(line).second) firsts.push_back(line);
  }
  return firsts;
}

absl::Status CannotConvert(const std::vector<std::string>& lines) {
  return Invalid("it cannot be converted:\n  ",
                 absl::StrJoin(WithoutRepeats(lines), "\n  "));
}

absl::Status Context::CheckSize(const Shape& shape) const {
  return CheckShape(
      shape, std::clamp(input_elements, kMaxImportTensor, kMaxDenseWeights));
}

void Context::Note(const std::string& text) const {
  findings.notes.push_back(absl::StrCat(layer, " ", text));
}

}  // namespace sparse_matmul::internal::importer
