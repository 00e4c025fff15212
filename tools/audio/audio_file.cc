#include "tools/audio/audio_file.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <filesystem>
#include <utility>

#include "absl/strings/str_cat.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/files/output_name.h"
#include "tools/files/write_file.h"

namespace sparse_matmul::internal {
namespace {

constexpr int kBlockSamples = 1 << 14;

// With the encoding that it has if it lacks the one that is wanted.
int FormatOf(const std::string& path) {
  constexpr std::pair<const char*, int> kFormats[] = {
      {".wav", SF_FORMAT_WAV | SF_FORMAT_PCM_16},
      {".w64", SF_FORMAT_W64 | SF_FORMAT_PCM_16},
      {".aif", SF_FORMAT_AIFF | SF_FORMAT_PCM_16},
      {".aiff", SF_FORMAT_AIFF | SF_FORMAT_PCM_16},
      {".caf", SF_FORMAT_CAF | SF_FORMAT_PCM_16},
      {".flac", SF_FORMAT_FLAC | SF_FORMAT_PCM_24},
      {".ogg", SF_FORMAT_OGG | SF_FORMAT_VORBIS},
      {".opus", SF_FORMAT_OGG | SF_FORMAT_OPUS},
      {".mp3", SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III}};
  for (const auto& [extension, format] : kFormats) {
    if (ExtensionOf(path) == extension) return format;
  }
  return 0;
}

SoundFile Own(SNDFILE* file) {
  return file != nullptr ? SoundFile(file, sf_close) : nullptr;
}

bool IsFloat(int encoding) {
  return encoding == SF_FORMAT_FLOAT || encoding == SF_FORMAT_DOUBLE;
}

bool IsWideInteger(int encoding) {
  return encoding == SF_FORMAT_PCM_16 || encoding == SF_FORMAT_PCM_24 ||
         encoding == SF_FORMAT_PCM_32;
}

SF_INFO InfoOf(const AudioFormat& format, int container, int encoding) {
  SF_INFO info{};
  info.samplerate = format.sample_rate;
  info.channels = format.channels;
  info.format = container | encoding;
  return info;
}

bool Holds(const AudioFormat& format, int container, int encoding) {
  const SF_INFO info = InfoOf(format, container, encoding);
  return sf_format_check(&info) == SF_TRUE;
}

}  // namespace

bool HasAudioName(const std::string& path) { return FormatOf(path) != 0; }

bool IsAudioFile(const std::string& path) {
  std::error_code counts_as_missing;
  const bool is_regular =
      std::filesystem::is_regular_file(path, counts_as_missing);
  return HasAudioName(path) || (is_regular && AudioReader::Open(path).ok());
}

absl::StatusOr<AudioReader> AudioReader::Open(const std::string& path) {
  FILE* const source = std::fopen(path.c_str(), "rb");
  if (source == nullptr) return absl::ErrnoToStatus(errno, path);
  AudioReader reader;
  reader.source_.reset(source, std::fclose);
  SF_INFO info{};
  reader.path_ = path;
  reader.file_ = Own(sf_open_fd(fileno(source), SFM_READ, &info, SF_FALSE));
  if (reader.file_ == nullptr)
    return Invalid(path,
                   ": it is no audio that can be read: ", sf_strerror(nullptr));
  reader.format_ = {info.samplerate, info.channels, info.frames,
                    info.format & SF_FORMAT_SUBMASK};
  reader.container_ = info.format & SF_FORMAT_TYPEMASK;
  reader.block_.resize(static_cast<size_t>(kBlockSamples / info.channels) *
                       info.channels);
  return reader;
}

absl::StatusOr<absl::Span<const float>> AudioReader::Read() {
  const int64_t channels = format_.channels;
  const int64_t frames =
      sf_readf_float(file_.get(), block_.data(),
                     static_cast<int64_t>(block_.size()) / channels);
  if (sf_error(file_.get()) != SF_ERR_NO_ERROR)
    return Invalid(path_, ": damaged after sample ", frames_read_ + frames,
                   ": ", sf_strerror(file_.get()));
  const absl::Span<const float> samples(block_.data(), frames * channels);
  const auto* bad = std::find_if(samples.begin(), samples.end(),
                                 [](float x) { return !std::isfinite(x); });
  if (bad != samples.end())
    return Invalid(path_, ": sample ",
                   frames_read_ + (bad - samples.begin()) / channels, " is ",
                   NonFiniteName(*bad));
  frames_read_ += frames;
  if (frames == 0) SM_RETURN_IF_ERROR(CheckWhole());
  return samples;
}

// libsndfile stops where a header says, or where it guesses, without an error.
absl::Status AudioReader::CheckWhole() const {
  constexpr off_t kMostTagBytes = 4096;
  const off_t end_of_audio = lseek(fileno(source_.get()), 0, SEEK_CUR);
  const off_t unread = lseek(fileno(source_.get()), 0, SEEK_END) - end_of_audio;
  const bool is_ogg = container_ == SF_FORMAT_OGG;
  // The others may end in chunks of any size, such as a picture.
  const bool stops_early =
      (is_ogg || container_ == SF_FORMAT_MPEG || frames_read_ == 0) &&
      unread > kMostTagBytes;
  const bool has_gap =
      is_ogg && format_.frames != SF_COUNT_MAX && frames_read_ < format_.frames;
  if (end_of_audio < 0 || (!stops_early && !has_gap)) return absl::OkStatus();
  return Invalid(path_, ": only ", frames_read_,
                 " of its samples can be read: it is damaged, is several files "
                 "joined, or misstates its length. Save it again as WAV");
}

absl::StatusOr<AudioWriter> AudioWriter::Open(const std::string& path,
                                              const AudioFormat& format) {
  // A WAV file's sizes have 32 bits.
  constexpr double kMostWavSamples = 1e9;
  SM_RETURN_IF_ERROR(CheckWritable(path));
  AudioWriter writer;
  writer.path_ = path;
  writer.format_ = format;
  writer.container_ = FormatOf(path) & SF_FORMAT_TYPEMASK;
  if (writer.container_ == SF_FORMAT_WAV &&
      static_cast<double>(format.frames) * format.channels > kMostWavSamples)
    writer.container_ = SF_FORMAT_RF64;
  const int wanted = format.encoding == 0 || IsFloat(format.encoding)
                         ? SF_FORMAT_FLOAT
                         : format.encoding;
  const bool keeps = (IsFloat(wanted) || IsWideInteger(wanted)) &&
                     Holds(format, writer.container_, wanted);
  SM_RETURN_IF_ERROR(
      writer.Start(keeps ? wanted : FormatOf(path) & SF_FORMAT_SUBMASK));
  return writer;
}

absl::Status AudioWriter::Write(absl::Span<const float> samples) {
  const auto too_loud = std::count_if(samples.begin(), samples.end(),
                                      [](float x) { return std::abs(x) > 1; });
  if (too_loud > 0 && IsWideInteger(format_.encoding)) {
    if (Holds(format_, container_, SF_FORMAT_FLOAT)) {
      SM_RETURN_IF_ERROR(BecomeFloats());
    } else {
      clipped_ += too_loud;
    }
  }
  if (format_.encoding != SF_FORMAT_PCM_16 &&
      format_.encoding != SF_FORMAT_PCM_24)
    return Append(samples);
  // When it clips, libsndfile rounds down.
  const float scale = format_.encoding == SF_FORMAT_PCM_16 ? 0x1p15F : 0x1p23F;
  std::vector<float> rounded(samples.begin(), samples.end());
  for (float& x : rounded) x = std::nearbyint(x * scale) / scale;
  return Append(rounded);
}

absl::Status AudioWriter::Finish() {
  file_.reset();
  return WriteFile(path_, draft_.get());
}

absl::Status AudioWriter::Start(int encoding) {
  format_.encoding = encoding;
  FILE* const draft = std::tmpfile();
  if (draft == nullptr)
    return absl::ErrnoToStatus(errno, path_ + ": cannot make a temporary file");
  draft_.reset(draft, std::fclose);
  SF_INFO info = InfoOf(format_, container_, encoding);
  file_ = Own(sf_open_fd(fileno(draft), SFM_WRITE, &info, SF_FALSE));
  if (file_ == nullptr)
    return Invalid(path_, ": cannot hold this audio: ", sf_strerror(nullptr));
  if (container_ == SF_FORMAT_RF64)
    sf_command(file_.get(), SFC_RF64_AUTO_DOWNGRADE, nullptr, SF_TRUE);
  sf_command(file_.get(), SFC_SET_CLIPPING, nullptr, SF_TRUE);
  // That would hold the time of day.
  sf_command(file_.get(), SFC_SET_ADD_PEAK_CHUNK, nullptr, SF_FALSE);
  return absl::OkStatus();
}

absl::Status AudioWriter::Append(absl::Span<const float> samples) {
  const auto count = static_cast<sf_count_t>(samples.size());
  if (sf_write_float(file_.get(), samples.data(), count) == count)
    return absl::OkStatus();
  return absl::DataLossError(
      absl::StrCat(path_, ": cannot write: ", sf_strerror(file_.get())));
}

absl::Status AudioWriter::BecomeFloats() {
  file_.reset();
  const std::shared_ptr<FILE> integers = draft_;
  SM_RETURN_IF_ERROR(Start(SF_FORMAT_FLOAT));
  became_floats_ = true;
  SF_INFO info{};
  lseek(fileno(integers.get()), 0, SEEK_SET);
  const SoundFile earlier =
      Own(sf_open_fd(fileno(integers.get()), SFM_READ, &info, SF_FALSE));
  if (earlier == nullptr)
    return absl::DataLossError(
        absl::StrCat(path_, ": cannot write: ", sf_strerror(nullptr)));
  std::vector<float> block(
      static_cast<size_t>(kBlockSamples / format_.channels) * format_.channels);
  while (const size_t count =
             sf_read_float(earlier.get(), block.data(),
                           static_cast<sf_count_t>(block.size())))
    SM_RETURN_IF_ERROR(Append({block.data(), count}));
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal
