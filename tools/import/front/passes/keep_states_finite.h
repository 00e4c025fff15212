// Where a converted model may hold infinity and NaN on purpose.

#ifndef TOOLS_IMPORT_FRONT_PASSES_KEEP_STATES_FINITE_H_
#define TOOLS_IMPORT_FRONT_PASSES_KEEP_STATES_FINITE_H_

#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal::importer {

// A stream reports any state that is not finite. Some are meant not to be, such
// as the history of a maximum that is padded with -infinity. This makes those
// store a finite stand-in, and read it back as what it stands for.
void KeepStatesFinite(Graph& graph);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_PASSES_KEEP_STATES_FINITE_H_
