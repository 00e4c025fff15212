#include "tools/compress/variations.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <limits>
#include <numeric>
#include <random>
#include <utility>

#include "layers/model/port_info.h"
#include "sparse_matmul/internal/random.h"
#include "tools/compress/filter.h"
#include "tools/compress/input_profile.h"

namespace sparse_matmul::internal {
namespace {

enum class Background {
  kNone,
  kBabble,     // Several other steps at once.
  kHiss,       // As strong in the data's empty bands as in its full ones.
  kHissAlone,  // In place of the data.
  kRumble,     // Hiss that is nearly all at the lowest frequencies.
  kThumps,     // In place of the data: bursts that are lower still, as on a
               // microphone.
};

// Loudness is in doublings of the data's, which are 6 dB each and need no
// function whose last bit differs between maths libraries.
struct Recipe {
  const char* name;
  int gain = 0;
  Filter filter = Filter::kNone;
  Background background = Background::kNone;
  int background_gain = 0;
  bool backwards = false;
};

// Played backwards, data leave a model in doubt, which is when it is frail.
constexpr Recipe kRecipes[] = {
    {"hiss", 0, Filter::kNone, Background::kHissAlone, -2},
    {"rumble", 0, Filter::kDull, Background::kHissAlone, -1},
    {"thumps", 0, Filter::kNone, Background::kThumps, 1},
    {"your inputs with hiss", 0, Filter::kNone, Background::kHiss, -2},
    {"your inputs with rumble", 0, Filter::kNone, Background::kRumble, 1},
    {"your inputs with babble", 0, Filter::kNone, Background::kBabble},
    {"your inputs backwards", 0, Filter::kNone, Background::kHiss, -5, true},
    {"your inputs backwards and muffled", 0, Filter::kMuffled,
     Background::kNone, 0, true},
    {"your inputs with notches", 0, Filter::kComb},
    {"your inputs made brighter", 0, Filter::kBright},
    {"your inputs made louder", 2},
    {"your inputs made quieter", -5},
};

// A variation samples the recording in this many places.
constexpr int64_t kExcerpts = 4;

constexpr int kVoicesInBabble = 4;

// One input's values, for step after step.
using Values = std::vector<double>;

// Varies one of a model's inputs.
class Varier {
 public:
  Varier(Values source, size_t size)
      : source_(std::move(source)),
        size_(size),
        profile_(ProfileOf(source_, size)) {}

  // `places` are among the source's steps.
  Values Vary(Recipe recipe, const std::vector<int64_t>& places) {
    const bool is_low = recipe.background == Background::kRumble ||
                        recipe.background == Background::kThumps;
    if (is_low && (profile_.kind == InputKind::kCentred ||
                   profile_.kind == InputKind::kSensors))
      recipe.background = Background::kNone;  // They are not sound.
    Values values;
    values.reserve(places.size() * size_);
    for (size_t step = 0; step < places.size(); ++step) {
      const Values background = Draw(recipe.background);
      values.insert(values.end(), background.begin(), background.end());
    }
    if (recipe.background == Background::kRumble)
      ApplyFilter(Filter::kBoomy, profile_, values);
    if (recipe.background == Background::kThumps) MakeThumps(values);
    for (size_t place = 0; place < values.size(); ++place) {
      const size_t i = place % size_;
      values[place] = Mix(recipe, source_[places[place / size_] * size_ + i],
                          values[place], i);
    }
    ApplyFilter(recipe.filter, profile_, values);
    for (size_t place = 0; place < values.size(); ++place) {
      const size_t i = place % size_;
      values[place] = profile_.MayMove(i)
                          ? Amplify(values[place], recipe.gain, i)
                          : source_[i];
    }
    return values;
  }

 private:
  double Amplify(double value, int doublings, size_t i) const {
    return profile_.has_levels() ? value + doublings * profile_.Doubling(i)
                                 : std::ldexp(value, doublings);
  }

  // From hiss. Between the bursts it is up to 42 dB quieter.
  void MakeThumps(Values& values) {
    ApplyFilter(Filter::kBoomy, profile_, values);
    ApplyFilter(Filter::kBoomy, profile_, values);
    const size_t burst = size_ * std::max<size_t>(4, 1024 / size_);
    int gain = 0;
    for (size_t place = 0; place < values.size(); ++place) {
      if (place % burst == 0) gain = 1 - static_cast<int>(random_() % 8);
      values[place] = Amplify(values[place], gain, place % size_);
    }
  }

  // One step of a background that is about as loud as the data.
  Values Draw(Background background) {
    if (background == Background::kNone) return Values(size_);
    // Without an order among the values there is no spectrum to flatten, and
    // their correlations are all that says what a signal is like.
    const bool babble = background == Background::kBabble ||
                        (background == Background::kHissAlone &&
                         profile_.kind == InputKind::kCentred);
    return babble ? Babble() : Hiss();
  }

  Values Babble() {
    const bool magnitudes = profile_.kind == InputKind::kMagnitudes;
    Values sums(size_);
    for (int voice = 0; voice < kVoicesInBabble; ++voice) {
      const size_t first = random_() % (source_.size() / size_) * size_;
      for (size_t i = 0; i < size_; ++i) {
        const double value = source_[first + i];
        if (profile_.has_levels()) {
          sums[i] = voice == 0 ? value : std::max(sums[i], value);
        } else {
          sums[i] += magnitudes ? value * value / kVoicesInBabble
                                : value / std::sqrt(kVoicesInBabble);
        }
      }
    }
    if (magnitudes) {
      for (double& sum : sums) sum = std::sqrt(sum);
    }
    return sums;
  }

  Values Hiss() {
    // The power of a log spectrum is that of its peaks, above its mean.
    constexpr double kDoublingsToPeaks = 2.5;
    Values hiss(size_);
    for (size_t i = 0; i < size_; ++i) {
      const ElementProfile& element = profile_.elements[i];
      const double unit = std::sqrt(3.0) * Uniform(random_, -1, 1);
      if (profile_.kind == InputKind::kMagnitudes) {
        hiss[i] = profile_.rms * std::abs(unit);
      } else if (profile_.has_levels()) {
        hiss[i] = (profile_.kind == InputKind::kSensors ? element.mean
                                                        : profile_.mean) +
                  (kDoublingsToPeaks + unit) * profile_.Doubling(i);
      } else {
        hiss[i] = element.deviation * unit;
      }
    }
    return hiss;
  }

  double Mix(const Recipe& recipe, double value, double background,
             size_t i) const {
    if (recipe.background == Background::kNone) return value;
    background = Amplify(background, recipe.background_gain, i);
    if (recipe.background == Background::kHissAlone ||
        recipe.background == Background::kThumps)
      return background;
    if (profile_.has_levels()) return std::max(value, background);
    if (profile_.kind == InputKind::kMagnitudes)
      return std::sqrt(value * value + background * background);
    return value + background;
  }

  Values source_;
  size_t size_;
  InputProfile profile_;
  std::minstd_rand random_;
};

// Which of `count` steps a recipe plays. Each starts its excerpts elsewhere.
std::vector<int64_t> PlacesFor(int64_t recipe, int64_t count, int64_t length) {
  constexpr auto kCount = static_cast<int64_t>(std::size(kRecipes));
  std::vector<int64_t> places;
  places.reserve(length);
  for (int64_t excerpt = 0; excerpt < kExcerpts; ++excerpt) {
    int64_t place = count * (excerpt * kCount + recipe) / (kExcerpts * kCount);
    const auto end = static_cast<size_t>(length * (excerpt + 1) / kExcerpts);
    while (places.size() < end) places.push_back(place++ % count);
  }
  if (kRecipes[recipe].backwards) std::reverse(places.begin(), places.end());
  return places;
}

// A recipe, and which of the steps it plays.
using Order = std::pair<Recipe, std::vector<int64_t>>;

std::vector<Signal> Make(const Graph& graph, absl::Span<const float> inputs,
                         absl::Span<const int64_t> steps,
                         const std::vector<Order>& orders) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  const size_t stride = TotalSize(graph, graph.inputs);
  std::vector<Signal> signals;
  signals.reserve(orders.size());
  for (const auto& [recipe, places] : orders)
    signals.push_back(
        {recipe.name, std::vector<float>(places.size() * stride)});
  for (const PortInfo& port : InfoOf(graph, graph.inputs)) {
    const size_t size = port.size;
    Values source;
    source.reserve(steps.size() * size);
    for (const int64_t step : steps) {
      const auto part = inputs.subspan(step * stride + port.offset, size);
      source.insert(source.end(), part.begin(), part.end());
    }
    Varier varier(std::move(source), size);
    for (size_t recipe = 0; recipe < signals.size(); ++recipe) {
      const Values values =
          varier.Vary(orders[recipe].first, orders[recipe].second);
      for (size_t i = 0; i < values.size(); ++i) {
        signals[recipe].inputs[i / size * stride + port.offset + i % size] =
            static_cast<float>(std::clamp(values[i], -kLargest, kLargest));
      }
    }
  }
  return signals;
}

}  // namespace

std::vector<Signal> MakeVariations(const Graph& graph,
                                   absl::Span<const float> inputs,
                                   absl::Span<const int64_t> steps,
                                   int64_t length) {
  std::vector<Order> orders;
  for (const Recipe& recipe : kRecipes)
    orders.emplace_back(recipe, PlacesFor(orders.size(), steps.size(), length));
  return Make(graph, inputs, steps, orders);
}

std::vector<Signal> MakeLongVariations(const Graph& graph,
                                       absl::Span<const float> inputs,
                                       absl::Span<const int64_t> steps) {
  std::vector<int64_t> places(steps.size());
  std::iota(places.begin(), places.end(), 0);
  std::vector<Order> orders;
  for (const int gain : {-5, -3}) {
    orders.emplace_back(
        Recipe{"your inputs made quieter and muffled", gain, Filter::kMuffled},
        places);
  }
  return Make(graph, inputs, steps, orders);
}

}  // namespace sparse_matmul::internal
