#include "tools/import/front/state/state_names.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace sparse_matmul::internal::importer {
namespace {

using Words = std::vector<std::string>;

constexpr absl::string_view kSides =
    "cur curr current final i in init initial input inputs n o out output "
    "outputs";
constexpr absl::string_view kEarlier = "last old past prev previous";
constexpr absl::string_view kLater = "new next present updated";
// These say that it is state, but not which.
constexpr absl::string_view kAnyState = "state states";
constexpr absl::string_view kStates =
    "cache cached caches carry cell cx h hidden hist history hx mem memory "
    "mems past";
constexpr absl::string_view kOftenStates =
    "acc buf buffer buffers c context ctx delay overlap s tail z";
constexpr absl::string_view kParameters =
    "beta bias gamma kernel weight weights";
constexpr absl::string_view kSignals =
    "action actions audio chunk enh enhanced far feat feats feature features "
    "frame frames left logits mel mic mix near noisy obs observation prob "
    "probs ref right sample samples signal spec speech wav wave waveform x y";

bool IsIn(absl::string_view list, absl::string_view word) {
  return absl::c_linear_search(absl::StrSplit(list, ' '), word);
}

bool HasAny(const Words& words, absl::string_view list) {
  return absl::c_any_of(
      words, [&](const std::string& word) { return IsIn(list, word); });
}

bool IsMarker(const std::string& word) {
  return IsIn(kSides, word) || IsIn(kEarlier, word) || IsIn(kLater, word);
}

bool IsNumber(const std::string& word) { return absl::ascii_isdigit(word[0]); }

Words SplitWords(absl::string_view name) {
  // TensorFlow ends names in ":0", and Hugging Face feeds
  // "past_key_values.0.key" from "present.0.key". Its "last_hidden_state" is
  // the last layer's result.
  const std::string text = absl::StrReplaceAll(
      absl::StripSuffix(name, ":0"),
      {{"past_key_values", "past"}, {"last_hidden_state", "encoding"}});
  std::string spaced;
  char before = ' ';
  for (const char c : text) {
    if (absl::ascii_isdigit(c) != absl::ascii_isdigit(before) ||
        (absl::ascii_isupper(c) && absl::ascii_islower(before))) {
      spaced += ' ';
    }
    spaced += absl::ascii_ispunct(c) ? ' ' : absl::ascii_tolower(c);
    before = c;
  }
  Words words;
  for (const absl::string_view word :
       absl::StrSplit(spaced, ' ', absl::SkipEmpty())) {
    // A few are written as one, such as "hn" and "cout".
    size_t cut = 0;
    for (const absl::string_view start : {"h", "c", "x", "state"}) {
      absl::string_view rest = word;
      if (absl::ConsumePrefix(&rest, start) && IsIn("n in out new next", rest))
        cut = start.size();
    }
    if (cut != 0) words.emplace_back(word.substr(0, cut));
    words.emplace_back(word.substr(cut));
  }
  return words;
}

// Whether `longer` is `shorter` and one marker.
bool Extends(const Words& longer, const Words& shorter) {
  if (longer.size() != shorter.size() + 1) return false;
  const auto [rest, added] =
      std::mismatch(shorter.begin(), shorter.end(), longer.begin());
  return IsMarker(*added) && std::equal(rest, shorter.end(), added + 1);
}

// Whether they are as "h0" and "hn".
bool AreFirstAndLast(const Words& input, const Words& output) {
  return input.size() > 1 && input.size() == output.size() &&
         input.back() == "0" && output.back() == "n" &&
         std::equal(input.begin(), input.end() - 1, output.begin());
}

}  // namespace

PortName::PortName(absl::string_view name)
    : words(SplitWords(name)),
      is_state(HasAny(words, kAnyState) || HasAny(words, kStates)),
      is_often_state(HasAny(words, kOftenStates)),
      is_earlier(HasAny(words, kEarlier)),
      is_later(HasAny(words, kLater)),
      is_parameter(HasAny(words, kParameters)) {
  for (const std::string& word : words) {
    if (!IsMarker(word) && !IsIn(kAnyState, word)) stem.push_back(word);
  }
  // Of the markers alone, only these name data.
  const bool is_named =
      !stem.empty() || HasAny(words, "input inputs output outputs");
  is_signal = is_named && !recurs() &&
              absl::c_all_of(
                  stem, [](const auto& word) { return IsIn(kSignals, word); });
}

std::vector<PortName> InputNames(const std::vector<Port>& inputs) {
  std::vector<PortName> names;
  for (const Port& input : inputs) {
    absl::string_view name = input.name;
    absl::string_view base = name;
    if (absl::ConsumeSuffix(&base, ".1") && base != "input" &&
        absl::c_count_if(inputs, [&](const Port& other) {
          return absl::StartsWith(other.name, absl::StrCat(base, "."));
        }) == 1) {
      name = base;
    }
    names.emplace_back(name);
  }
  return names;
}

bool AreInOneSeries(const PortName& a, const PortName& b) {
  return a.words != b.words &&
         absl::c_equal(a.words, b.words, [](const auto& x, const auto& y) {
           return x == y || (IsNumber(x) && IsNumber(y));
         });
}

bool NameOneState(const PortName& input, const PortName& output) {
  const auto rest = [](const PortName& name) {
    Words words;
    for (const std::string& word : name.stem) {
      if (word.size() > 1 && !IsNumber(word) && !IsIn(kStates, word))
        words.push_back(word);
    }
    return words;
  };
  return input.is_state && output.recurs() && rest(input) == rest(output);
}

NameMatch CompareNames(const PortName& input, const PortName& output) {
  if (AreFirstAndLast(input.words, output.words)) return NameMatch::kSameStem;
  if (input.stem != output.stem) return NameMatch::kNone;
  // Neither "input_1" and "output_1" nor "gru_state" and "gru_out" are alike.
  if (!(input.recurs() && output.recurs()) &&
      (absl::c_all_of(input.stem, IsNumber) || HasAny(input.words, kAnyState) ||
       HasAny(output.words, kAnyState))) {
    return NameMatch::kNone;
  }
  return Extends(output.words, input.words) ? NameMatch::kExtended
                                            : NameMatch::kSameStem;
}

}  // namespace sparse_matmul::internal::importer
