// One reader for each kind of amplifier file.

#ifndef TOOLS_IMPORT_AMPS_READERS_H_
#define TOOLS_IMPORT_AMPS_READERS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sparse_matmul/metadata.h"
#include "tools/import/amps/field.h"
#include "tools/import/amps/network.h"

namespace sparse_matmul::internal::importer::amps {

// What a reader adds to, beside its layers.
struct Amp {
  // Adds a field, or all that is nested in it, in place of any with its key.
  void AddMetadata(const std::string& key, const Field& field);
  // Does nothing if `field` is absent.
  void SetSampleRate(const Field& field);
  // For the outermost keys, of which an engine passes over any but its own.
  void NoteOtherKeys(const Field& file,
                     absl::Span<const absl::string_view> own);

  Network network;
  std::optional<double> quality;  // As it was asked for.

  bool has_sizes = false;  // For the quality to pick among.
  double sample_rate = 0;
  // The samples of it that settle the model, if its engine does that.
  std::optional<int64_t> silence = std::nullopt;
  std::map<std::string, MetadataEntry> metadata = {};
  std::vector<std::string> notes = {};
};

// Each adds the model's input, and returns its output.
Elements ReadNam(const Field& file, Amp& amp);
Elements ReadRtNeural(const Field& file, Amp& amp);
Elements ReadGuitarMlRnn(const Field& file, Amp& amp);
Elements ReadSmartAmp(const Field& file, Amp& amp);

}  // namespace sparse_matmul::internal::importer::amps

#endif  // TOOLS_IMPORT_AMPS_READERS_H_
