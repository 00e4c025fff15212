// One model, ready to play.

#ifndef EXAMPLES_LV2_AMP_H_
#define EXAMPLES_LV2_AMP_H_

#include <array>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "sparse_matmul/model.h"

namespace amp_lv2 {

inline constexpr int kBlock = 64;

// A model may take these beside each sample.
using Knobs = std::array<float, 2>;

class Amp {
 public:
  // This and destroying one are not for the audio thread. All else is.
  static absl::StatusOr<std::unique_ptr<Amp>> Open(const std::string& path);

  // `count` is at most kBlock.
  void Process(const float* in, const Knobs& knobs, int count, float* out);
  void Reset() { stream_.Reset(); }

  const std::string& path() const { return path_; }
  double sample_rate() const { return sample_rate_; }  // 0 if it is not known.

  // Lets any number wait to be destroyed, with no allocation.
  std::unique_ptr<Amp> next;

 private:
  Amp(std::string path, const sparse_matmul::Model& model,
      sparse_matmul::Stream stream);

  std::string path_;
  double sample_rate_;
  int inputs_;
  sparse_matmul::Stream stream_;
};

}  // namespace amp_lv2

#endif  // EXAMPLES_LV2_AMP_H_
