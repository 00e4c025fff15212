#include "player.h"

#include <algorithm>
#include <array>
#include <utility>

namespace amp_lv2 {
namespace {

constexpr double kFadeSeconds = 0.05;

void Play(Amp* amp, const float* in, const Knobs& knobs, int count,
          float* out) {
  if (amp != nullptr) {
    amp->Process(in, knobs, count, out);
  } else if (in != out) {
    std::copy_n(in, count, out);
  }
}

}  // namespace

Player::Player(double sample_rate)
    : fade_length_(static_cast<int>(kFadeSeconds * sample_rate) + 1) {}

void Player::Offer(std::unique_ptr<Amp> amp) {
  Retire(std::exchange(waiting_, std::move(amp)));
}

bool Player::Process(const float* in, const Knobs& knobs, int count,
                     float* out) {
  const bool starts = waiting_ != nullptr && fade_left_ == 0;
  if (starts) {
    fading_ = std::exchange(current_, std::move(waiting_));
    fade_left_ = has_played_ ? fade_length_ : 0;
  }
  has_played_ |= count > 0;
  for (int done = 0; done < count; done += kBlock) {
    const int size = std::min(count - done, kBlock);
    std::array<float, kBlock> old;
    if (fade_left_ > 0) Play(fading_.get(), in + done, knobs, size, old.data());
    Play(current_.get(), in + done, knobs, size, out + done);
    for (int i = 0; i < size && fade_left_ > 0; ++i, --fade_left_) {
      const float share =
          static_cast<float>(fade_left_) / static_cast<float>(fade_length_);
      out[done + i] += share * (old[i] - out[done + i]);
    }
  }
  if (fade_left_ == 0) Retire(std::move(fading_));
  return starts;
}

void Player::Reset() {
  fade_left_ = 0;
  has_played_ = false;
  Retire(std::move(fading_));
  if (current_ != nullptr) current_->Reset();
}

void Player::Retire(std::unique_ptr<Amp> amp) {
  if (amp == nullptr) return;
  amp->next = std::move(retired_);
  retired_ = std::move(amp);
}

}  // namespace amp_lv2
