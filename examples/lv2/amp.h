// One model, ready to play.

#ifndef EXAMPLES_LV2_AMP_H_
#define EXAMPLES_LV2_AMP_H_

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sparse_matmul/import.h"

namespace amp_lv2 {

inline constexpr int kBlock = 64;

// A model may take these beside each sample.
using Knobs = std::array<float, 2>;

class Amp {
 public:
  // It starts settled at these knobs. This and destroying one are not for the
  // audio thread, and all else is.
  static absl::StatusOr<std::unique_ptr<Amp>> Open(const std::string& path,
                                                   const Knobs& knobs);

  // `count` is at most kBlock.
  void Process(const float* in, const Knobs& knobs, int count, float* out);
  void Reset() { (void)stream_.RestoreState(settled_); }

  const std::string& path() const { return path_; }
  double sample_rate() const { return sample_rate_; }  // 0 if it is not known.

  const std::vector<std::string>& notes() const { return notes_; }

  // Lets any number wait to be destroyed, with no allocation.
  std::unique_ptr<Amp> next;

 private:
  Amp(std::string path, sparse_matmul::ImportedModel imported,
      sparse_matmul::Stream stream);

  std::string path_;
  double sample_rate_;
  int inputs_;
  std::vector<std::string> notes_;
  sparse_matmul::Stream stream_;
  std::vector<float> settled_;
};

}  // namespace amp_lv2

#endif  // EXAMPLES_LV2_AMP_H_
