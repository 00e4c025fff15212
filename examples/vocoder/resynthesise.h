// Runs the vocoder over an audio file.

#ifndef EXAMPLES_VOCODER_RESYNTHESISE_H_
#define EXAMPLES_VOCODER_RESYNTHESISE_H_

#include <string>

#include "absl/status/status.h"
#include "vocoder.h"

namespace vocoder {

struct Files {
  std::string weights;  // A folder.
  std::string input;
  std::string output;
};

// Prints progress to standard error, and then the real-time factor to standard
// output. An error names the file or the setting at fault.
absl::Status Resynthesise(const Files& files, const Options& options);

}  // namespace vocoder

#endif  // EXAMPLES_VOCODER_RESYNTHESISE_H_
