// The plug-in, in a host that controls its worker. package/examples has a real
// host.

#include <lv2/atom/forge.h>
#include <lv2/atom/util.h>
#include <lv2/core/lv2.h>
#include <lv2/patch/patch.h>
#include <lv2/state/state.h>
#include <lv2/worker/worker.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/allocation_counter.h"
#include "tests/support/temp_folder.h"

namespace {

using ::csrblocksparse::test::AllocationsOnThisThread;
using ::testing::Each;

constexpr int kFrames = 100;

// Holds one message, with no allocation.
struct Mailbox {
  static LV2_Worker_Status Post(void* handle, uint32_t size, const void* data) {
    auto& self = *static_cast<Mailbox*>(handle);
    if (self.size > 0) return LV2_WORKER_ERR_NO_SPACE;
    std::memcpy(self.bytes.data(), data, self.size = size);
    return LV2_WORKER_SUCCESS;
  }

  uint32_t size = 0;
  std::array<char, 1024> bytes = {};
};

class Lv2Test : public testing::Test {
 protected:
  Lv2Test() {
    const LV2_Feature map = {LV2_URID__map, &map_};
    const LV2_Feature schedule = {LV2_WORKER__schedule, &schedule_};
    const LV2_Feature* const features[] = {&map, &schedule, nullptr};
    plugin_ = lv2_.instantiate(&lv2_, 48000, "", features);
    uint32_t port = 0;
    for (void* data : std::initializer_list<void*>{
             audio_.data(), audio_.data(), control_.data(), notify_.data(),
             &knob_, &knob_, &rate_, &mismatch_})
      lv2_.connect_port(plugin_, port++, data);
    lv2_atom_forge_init(&forge_, &map_);
    lv2_.activate(plugin_);
  }
  ~Lv2Test() override { lv2_.cleanup(plugin_); }

  LV2_URID Map(const char* uri) { return map_.map(this, uri); }

  // A model that multiplies by `gain`.
  std::string Write(int gain, int rate = 48000) {
    std::string path = folder_.Path(absl::StrCat(gain, ".nam"));
    std::ofstream(path) << R"({"version": "0.5.4", "architecture": "Linear",
        "config": {"receptive_field": 2, "bias": false}, "weights": [)"
                        << gain << R"(, 0], "sample_rate": )" << rate << "}";
    return path;
  }

  // Plays ones, having asked for a model if there is a `path`.
  void Play(const std::string& path = "") {
    lv2_atom_forge_set_buffer(
        &forge_, reinterpret_cast<uint8_t*>(control_.data()), sizeof(control_));
    LV2_Atom_Forge_Frame sequence;
    LV2_Atom_Forge_Frame object;
    lv2_atom_forge_sequence_head(&forge_, &sequence, 0);
    if (!path.empty()) {
      lv2_atom_forge_frame_time(&forge_, 0);
      lv2_atom_forge_object(&forge_, &object, 0, Map(LV2_PATCH__Set));
      lv2_atom_forge_key(&forge_, Map(LV2_PATCH__property));
      lv2_atom_forge_urid(&forge_, Map("urn:sparse-matmul:amp#model"));
      lv2_atom_forge_key(&forge_, Map(LV2_PATCH__value));
      lv2_atom_forge_path(&forge_, path.c_str(), path.size());
    }
    notify_[0] = {sizeof(notify_) - sizeof(LV2_Atom), 0};
    audio_.fill(1);
    const int64_t before = AllocationsOnThisThread();
    if (responses_.size > 0) {
      worker_.work_response(plugin_, std::exchange(responses_.size, 0),
                            responses_.bytes.data());
    }
    lv2_.run(plugin_, kFrames);
    EXPECT_EQ(AllocationsOnThisThread(), before);
    heard_.insert(heard_.end(), audio_.begin(), audio_.end());
    if (requests_.size == 0) return;
    ++jobs_;
    worker_.work(plugin_, Mailbox::Post, &responses_,
                 std::exchange(requests_.size, 0), requests_.bytes.data());
  }

  void PlayOn(int blocks = 60) {
    for (int i = 0; i < blocks; ++i) Play();
  }

  sparse_matmul::internal::TempFolder folder_;
  const LV2_Descriptor& lv2_ = *lv2_descriptor(0);
  const LV2_Worker_Interface& worker_ =
      *static_cast<const LV2_Worker_Interface*>(
          lv2_.extension_data(LV2_WORKER__interface));
  std::vector<std::string> uris_;
  LV2_URID_Map map_ = {this, [](void* handle, const char* uri) {
                         auto& uris = static_cast<Lv2Test*>(handle)->uris_;
                         const size_t place =
                             std::find(uris.begin(), uris.end(), uri) -
                             uris.begin();
                         if (place == uris.size()) uris.emplace_back(uri);
                         return static_cast<LV2_URID>(place + 1);
                       }};
  Mailbox requests_;
  Mailbox responses_;
  LV2_Worker_Schedule schedule_ = {&requests_, Mailbox::Post};
  LV2_Atom_Forge forge_ = {};
  LV2_Handle plugin_ = nullptr;

  std::array<float, kFrames> audio_ = {};
  alignas(8) std::array<LV2_Atom, 128> control_ = {};
  alignas(8) std::array<LV2_Atom, 128> notify_ = {};
  float knob_ = 0;
  float rate_ = -1;
  float mismatch_ = -1;
  std::vector<float> heard_;
  int jobs_ = 0;
};

TEST_F(Lv2Test, SwapsModelsWithNoJumpAndFreesThemOnTheWorker) {
  Play();
  EXPECT_THAT(audio_, Each(1));
  Play(Write(3));
  PlayOn(5);
  Play(Write(9));  // It is replaced while it waits for the fade to end.
  Play(Write(-1));
  PlayOn();
  EXPECT_THAT(audio_, Each(-1));
  EXPECT_NEAR(*std::max_element(heard_.begin(), heard_.end()), 3, 0.01);
  for (size_t i = 1; i < heard_.size(); ++i)
    ASSERT_NEAR(heard_[i], heard_[i - 1], 0.002) << i;
  EXPECT_EQ(jobs_, 3 + 2);
}

TEST_F(Lv2Test, TellsTheHostItsModelAndOfARateMismatch) {
  const std::string path = Write(2, 44100);
  Play(path);
  Play();
  EXPECT_THAT(
      std::string(reinterpret_cast<char*>(notify_.data()), sizeof(notify_)),
      testing::HasSubstr(path));
  EXPECT_EQ(rate_, 44100);
  EXPECT_EQ(mismatch_, 1);
  Play(Write(3, /*rate=*/-1));
  PlayOn();
  EXPECT_EQ(rate_, 48000);
  EXPECT_EQ(mismatch_, 0);
}

TEST_F(Lv2Test, AModelThatStartsColdIsSettledFirst) {
  // Its output climbs from zero towards 1, whatever the input.
  Play(folder_.Write("cold.json", std::string(R"({"in_shape": [1], "layers": [
      {"type": "gru", "shape": [1],
       "weights": [[0, 0, 0], [0, 0, 0], [[5, 0, 20], [0, 0, 0]]]}]})")));
  for (int i = 0; i < 2; ++i) {
    lv2_.activate(plugin_);
    Play();
    EXPECT_THAT(audio_, Each(testing::FloatNear(1, 1e-3F)));
  }
}

TEST_F(Lv2Test, ABadFileLeavesTheLastModelPlayingAndSaved) {
  const std::string path = Write(2);
  Play(path);
  Play(folder_.Path("absent.nam"));
  PlayOn();
  EXPECT_THAT(audio_, Each(2));
  std::string saved;
  const LV2_Feature* const none[] = {nullptr};
  static_cast<const LV2_State_Interface*>(
      lv2_.extension_data(LV2_STATE__interface))
      ->save(
          plugin_,
          [](void* text, uint32_t, const void* value, size_t, uint32_t,
             uint32_t) {
            *static_cast<std::string*>(text) = static_cast<const char*>(value);
            return LV2_STATE_SUCCESS;
          },
          &saved, 0, none);
  EXPECT_EQ(saved, path);
}

}  // namespace
