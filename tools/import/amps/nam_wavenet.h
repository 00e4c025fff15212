// The WaveNet of a .nam file.

#ifndef TOOLS_IMPORT_AMPS_NAM_WAVENET_H_
#define TOOLS_IMPORT_AMPS_NAM_WAVENET_H_

#include <string>

#include "tools/import/amps/field.h"
#include "tools/import/amps/nam_parts.h"
#include "tools/import/amps/network.h"

namespace sparse_matmul::internal::importer::amps {

struct WaveNetSource {
  Field config;
  std::string prefix;  // Of its layers' names.
  double quality = 1;  // For arrays that can be slimmed.
};

// Every layer sees `condition`.
Elements ReadNamWaveNet(const WaveNetSource& source, const Elements& input,
                        const Elements& condition, NamWeights& weights,
                        Network& network);

}  // namespace sparse_matmul::internal::importer::amps

#endif  // TOOLS_IMPORT_AMPS_NAM_WAVENET_H_
