// Plays one amp, and fades to the next. With none, it passes its input through.
// No call but the destructor allocates or frees.

#ifndef EXAMPLES_LV2_PLAYER_H_
#define EXAMPLES_LV2_PLAYER_H_

#include <memory>

#include "amp.h"

namespace amp_lv2 {

class Player {
 public:
  explicit Player(double sample_rate);

  // It starts once any fade has ended, in place of any other that is waiting.
  void Offer(std::unique_ptr<Amp> amp);

  // `out` may be `in`. Returns whether another amp has started.
  bool Process(const float* in, const Knobs& knobs, int count, float* out);

  // As if nothing had been played.
  void Reset();

  const Amp* current() const { return current_.get(); }

  // The list of those that are done with, for another thread to destroy.
  std::unique_ptr<Amp>& retired() { return retired_; }

 private:
  void Retire(std::unique_ptr<Amp> amp);

  const int fade_length_;
  int fade_left_ = 0;
  bool has_played_ = false;
  std::unique_ptr<Amp> waiting_;
  std::unique_ptr<Amp> current_;
  std::unique_ptr<Amp> fading_;
  std::unique_ptr<Amp> retired_;
};

}  // namespace amp_lv2

#endif  // EXAMPLES_LV2_PLAYER_H_
