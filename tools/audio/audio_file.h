// Reads and writes audio files a block at a time. Samples are interleaved, and
// full scale is 1. An error starts with the path.

#ifndef TOOLS_AUDIO_AUDIO_FILE_H_
#define TOOLS_AUDIO_AUDIO_FILE_H_

#include <sndfile.h>

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace sparse_matmul::internal {

// Whether its extension is that of a format which is written.
bool HasAudioName(const std::string& path);

// The same, or it is a regular file that holds audio.
bool IsAudioFile(const std::string& path);

struct AudioFormat {
  int sample_rate = 0;
  int channels = 1;
  int64_t frames = 0;  // As the file declares them.
  int encoding = 0;    // libsndfile's. By default it is float32.
};

using SoundFile = std::shared_ptr<SNDFILE>;

class AudioReader {
 public:
  static absl::StatusOr<AudioReader> Open(const std::string& path);

  const AudioFormat& format() const { return format_; }

  // Finite samples, which last until the next call. There are none at the end.
  absl::StatusOr<absl::Span<const float>> Read();

 private:
  absl::Status CheckWhole() const;

  std::string path_;
  std::shared_ptr<FILE> source_;
  SoundFile file_;
  int container_ = 0;
  AudioFormat format_;
  int64_t frames_read_ = 0;
  std::vector<float> block_;
};

// Nothing is at its path until `Finish` succeeds.
class AudioWriter {
 public:
  // The path `HasAudioName`. Its format may lack that encoding.
  static absl::StatusOr<AudioWriter> Open(const std::string& path,
                                          const AudioFormat& format);

  // Where integers cannot hold a sample, the file becomes one of floats if its
  // format has them. Otherwise the sample is clipped.
  absl::Status Write(absl::Span<const float> samples);
  absl::Status Finish();

  bool became_floats() const { return became_floats_; }
  int64_t clipped() const { return clipped_; }

 private:
  absl::Status Start(int encoding);
  absl::Status Append(absl::Span<const float> samples);
  absl::Status BecomeFloats();

  std::string path_;
  AudioFormat format_;
  int container_ = 0;
  std::shared_ptr<FILE> draft_;  // It has no name, so nothing is left behind.
  SoundFile file_;
  bool became_floats_ = false;
  int64_t clipped_ = 0;
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_AUDIO_AUDIO_FILE_H_
