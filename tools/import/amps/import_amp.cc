#include "tools/import/amps/import_amp.h"

#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/amps/readers.h"
#include "tools/import/amps/settle.h"

namespace sparse_matmul::internal {
namespace importer::amps {

// NOLINTNEXTLINE(misc-no-recursion): the depth of the file is bounded.
void Amp::AddMetadata(const std::string& key, const Field& field) {
  constexpr size_t kLongestKey = 256;
  if (key.size() > kLongestKey || metadata.size() > kMaxAmpItems) {
    field.Refuse(absl::StrCat("is past the limit on metadata: ", kMaxAmpItems,
                              " keys of ", kLongestKey, " bytes"));
  } else if (field.is_object()) {
    for (const auto& [name, member] : field.Members())
      AddMetadata(key.empty() ? name : absl::StrCat(key, ".", name), member);
  } else if (field.present()) {
    MetadataEntry entry{key, field.is_text() ? field.Text() : field.AsJson(),
                        std::nullopt};
    if (double number = 0;
        field.is_number() && absl::SimpleAtod(entry.text, &number))
      entry.number = number;
    metadata[key.empty() ? "metadata" : key] = std::move(entry);
  }
}

void Amp::SetSampleRate(const Field& field) {
  constexpr double kHighest = 768000;
  if (field.is_text() && field.Text().empty()) return;
  // Each of these stands for a rate that is not known.
  const double rate = field.Number(0);
  if (rate == 0 || rate == -1) return;
  if (rate < 1 || rate > kHighest)
    return field.Refuse(
        absl::StrCat("is not a rate from 1 to ", kHighest, " Hz"));
  if (sample_rate != 0 && rate != sample_rate)
    field.Refuse(
        absl::StrCat("is ", rate, ", but the file also says ", sample_rate));
  sample_rate = rate;
}

void Amp::NoteOtherKeys(const Field& file,
                        absl::Span<const absl::string_view> own) {
  for (const auto& [key, field] : file.Members()) {
    if (!field.present() || absl::c_linear_search(own, key)) continue;
    notes.push_back(absl::StrCat("As in the file's own engine, ",
                                 Describe("the key", key), " has no effect."));
  }
}

namespace {

Elements Read(const Field& file, Amp& amp) {
  struct Kind {
    const char* key;
    const char* format;
    Elements (*read)(const Field&, Amp&);
  };
  for (const auto [key, format, read] :
       {Kind{"architecture", "nam", ReadNam},
        {"in_shape", "rtneural", ReadRtNeural},
        {"model_data", "guitarml", ReadGuitarMlRnn},
        {"variables", "smartamp", ReadSmartAmp}}) {
    if (!file[key].present()) continue;
    Elements output = read(file, amp);
    amp.metadata["source_format"] = {"", format, std::nullopt};
    return output;
  }
  file.Refuse(
      "is JSON, but no model of NAM, RTNeural, AIDA-X or GuitarML: it has no "
      "key \"architecture\", \"in_shape\", \"model_data\" or \"variables\"");
  return {};
}

}  // namespace
}  // namespace importer::amps

bool LooksLikeAmp(absl::Span<const uint8_t> file) {
  const absl::string_view text(reinterpret_cast<const char*>(file.data()),
                               file.size());
  return absl::StartsWith(absl::StripLeadingAsciiWhitespace(
                              absl::StripPrefix(text, "\xEF\xBB\xBF")),
                          "{");
}

absl::Status CheckQuality(std::optional<double> quality) {
  const double number = quality.value_or(1);
  if (number >= 0 && number <= 1) return absl::OkStatus();
  return Invalid("the quality is ", number, ", but must be from 0 to 1");
}

absl::StatusOr<importer::ConvertedModel> ImportAmp(
    absl::Span<const uint8_t> file, std::optional<double> quality) {
  namespace amps = importer::amps;
  SM_RETURN_IF_ERROR(CheckQuality(quality));
  absl::Status status;
  amps::Amp amp{amps::Network(status), quality};
  importer::Elements output;
  amps::Field::Parse(file, status, [&](const amps::Field& root) {
    output = amps::Read(root, amp);
  });
  SM_ASSIGN_OR_RETURN(Graph graph, std::move(amp.network).Finish(output));
  SM_RETURN_IF_ERROR(amps::Settle(amp.silence.value_or(0), graph));
  graph.description.sample_rate = amp.sample_rate;
  for (auto& [key, entry] : amp.metadata) {
    entry.key = key;
    graph.description.metadata.push_back(std::move(entry));
  }
  if (quality.has_value() && !amp.has_sizes)
    amp.notes.emplace_back("It has one size, so the quality changes nothing.");
  if (!amp.silence.has_value() && !graph.states.empty()) {
    amp.notes.emplace_back(
        "As in its own engine, it starts from zeros, which may click. Run some "
        "silence first.");
  }
  if (amp.sample_rate == 0)
    amp.notes.emplace_back("The file does not state its sample rate.");
  if (const int inputs = TotalSize(graph, graph.inputs); inputs > 1) {
    amp.notes.push_back(absl::StrCat(
        "A step takes ", inputs, " values: the sample, and then any knobs."));
  }
  return importer::ConvertedModel{std::move(graph), std::move(amp.notes)};
}

}  // namespace sparse_matmul::internal
