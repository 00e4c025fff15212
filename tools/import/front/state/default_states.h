// An input for which the file stores a value is usually a weight or an option,
// but may be a state that starts there.

#ifndef TOOLS_IMPORT_FRONT_STATE_DEFAULT_STATES_H_
#define TOOLS_IMPORT_FRONT_STATE_DEFAULT_STATES_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/import/front/port_options.h"
#include "tools/import/front/source_model.h"
#include "tools/import/front/translation.h"

namespace sparse_matmul::internal::importer {

// The pairs that such inputs would be in if they had no value, as for
// `PortOptions::states`. `frozen` is the model with them as constants. It fails
// if that leaves a doubt, as `FindStatePairs` does.
absl::StatusOr<std::vector<std::pair<std::string, std::string>>>
FindDefaultStates(const SourceModel& source, const PortOptions& options,
                  const Translation& frozen);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_STATE_DEFAULT_STATES_H_
