// Joins a Player to an LV2 host. Files are opened, and amps destroyed, on the
// host's worker thread.

#include <lv2/atom/forge.h>
#include <lv2/atom/util.h>
#include <lv2/core/lv2.h>
#include <lv2/core/lv2_util.h>
#include <lv2/log/logger.h>
#include <lv2/patch/patch.h>
#include <lv2/state/state.h>
#include <lv2/worker/worker.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <mutex>
#include <new>
#include <string>
#include <string_view>
#include <utility>

#include "amp.h"
#include "player.h"

namespace amp_lv2 {
namespace {

constexpr const char* kUri = "urn:sparse-matmul:amp";

// As amp.ttl numbers them.
enum Port : uint8_t {
  kIn,
  kOut,
  kControl,
  kNotify,
  kKnob1,
  kKnob2,
  kModelRate,
  kRateMismatch,
  kPorts,
};

// Hands an amp from one thread to another. To the worker, any atom but a path
// is one of these, and means that the amp is to be destroyed.
struct Parcel {
  LV2_Atom atom = {sizeof(void*), 0};
  Amp* amp = nullptr;
};

std::unique_ptr<Amp> Unpack(const void* data) {
  Parcel parcel;
  std::memcpy(&parcel, data, sizeof(parcel));
  return std::unique_ptr<Amp>(parcel.amp);
}

template <typename Feature>
Feature* Find(const LV2_Feature* const* features, const char* uri) {
  return static_cast<Feature*>(lv2_features_data(features, uri));
}

std::string TextOf(const void* data, size_t size) {
  const auto* const text = static_cast<const char*>(data);
  return {text, std::find(text, text + size, '\0')};
}

// Applies one of the host's two ways to map a path, if it has them.
template <typename Function>
std::string MapPath(const LV2_Feature* const* features,
                    Function LV2_State_Map_Path::*function, std::string path) {
  const auto* map = Find<LV2_State_Map_Path>(features, LV2_STATE__mapPath);
  char* const mapped =
      map == nullptr ? nullptr : (map->*function)(map->handle, path.c_str());
  if (mapped == nullptr) return path;
  path = mapped;
  const auto* owner = Find<LV2_State_Free_Path>(features, LV2_STATE__freePath);
  owner != nullptr ? owner->free_path(owner->handle, mapped)
                   : std::free(mapped);
  return path;
}

class Plugin {
 public:
  Plugin(double rate, LV2_URID_Map& map, LV2_Worker_Schedule& worker,
         LV2_Log_Log* log)
      : rate_(rate),
        worker_(worker),
        model_(map.map(map.handle, "urn:sparse-matmul:amp#model")),
        get_(map.map(map.handle, LV2_PATCH__Get)),
        set_(map.map(map.handle, LV2_PATCH__Set)),
        property_(map.map(map.handle, LV2_PATCH__property)),
        value_(map.map(map.handle, LV2_PATCH__value)),
        player_(rate) {
    lv2_atom_forge_init(&forge_, &map);
    lv2_log_logger_init(&logger_, &map, log);
  }

  void Connect(uint32_t port, void* data) {
    if (port < kPorts) ports_[port] = data;
  }

  void Activate() { player_.Reset(); }

  void Run(uint32_t count) {
    const Knobs knobs = {*Floats(kKnob1), *Floats(kKnob2)};
    knobs_[0] = knobs[0];
    knobs_[1] = knobs[1];
    const bool asked = ReadMessages();
    const bool changed = player_.Process(Floats(kIn), knobs,
                                         static_cast<int>(count), Floats(kOut));
    const Amp* const amp = player_.current();
    Notify(asked || changed ? amp : nullptr);
    *Floats(kModelRate) =
        amp == nullptr ? 0 : static_cast<float>(amp->sample_rate());
    *Floats(kRateMismatch) = amp != nullptr && IsMismatched(*amp) ? 1 : 0;

    // If the worker's queue is full, this is tried again at the next run.
    Parcel parcel;
    parcel.amp = player_.retired().release();
    if (parcel.amp != nullptr &&
        worker_.schedule_work(worker_.handle, sizeof(parcel), &parcel) !=
            LV2_WORKER_SUCCESS)
      player_.retired().reset(parcel.amp);
  }

  LV2_Worker_Status Work(LV2_Worker_Respond_Function respond,
                         LV2_Worker_Respond_Handle handle, const void* data) {
    LV2_Atom atom;
    std::memcpy(&atom, data, sizeof(atom));
    if (atom.type != forge_.Path) {
      Unpack(data).reset();
      return LV2_WORKER_SUCCESS;
    }
    Parcel parcel;
    parcel.amp =
        Open(TextOf(static_cast<const char*>(data) + sizeof(atom), atom.size))
            .release();
    if (parcel.amp == nullptr) return LV2_WORKER_ERR_UNKNOWN;
    const LV2_Worker_Status status = respond(handle, sizeof(parcel), &parcel);
    if (status != LV2_WORKER_SUCCESS) Unpack(&parcel).reset();
    return status;
  }

  // On the audio thread.
  void Receive(const void* data) { player_.Offer(Unpack(data)); }

  LV2_State_Status Save(LV2_State_Store_Function store, LV2_State_Handle handle,
                        const LV2_Feature* const* features) {
    const std::lock_guard<std::mutex> lock(path_mutex_);
    if (path_.empty()) return LV2_STATE_SUCCESS;
    const std::string path =
        MapPath(features, &LV2_State_Map_Path::abstract_path, path_);
    return store(handle, model_, path.c_str(), path.size() + 1, forge_.Path,
                 LV2_STATE_IS_POD | LV2_STATE_IS_PORTABLE);
  }

  // The host does not call `Run` meanwhile.
  LV2_State_Status Restore(LV2_State_Retrieve_Function retrieve,
                           LV2_State_Handle handle,
                           const LV2_Feature* const* features) {
    size_t size = 0;
    uint32_t type = 0;
    uint32_t flags = 0;
    const void* const value = retrieve(handle, model_, &size, &type, &flags);
    if (value == nullptr) return LV2_STATE_SUCCESS;
    if (type != forge_.Path) return LV2_STATE_ERR_BAD_TYPE;
    std::unique_ptr<Amp> amp = Open(MapPath(
        features, &LV2_State_Map_Path::absolute_path, TextOf(value, size)));
    if (amp == nullptr) return LV2_STATE_ERR_UNKNOWN;
    player_.Offer(std::move(amp));
    return LV2_STATE_SUCCESS;
  }

 private:
  float* Floats(Port port) const { return static_cast<float*>(ports_[port]); }

  bool IsMismatched(const Amp& amp) const {
    return amp.sample_rate() != 0 && amp.sample_rate() != rate_;
  }

  // Null if it fails, and the amp that was playing then goes on.
  std::unique_ptr<Amp> Open(const std::string& path) {
    absl::StatusOr<std::unique_ptr<Amp>> amp =
        Amp::Open(path, {knobs_[0], knobs_[1]});
    if (!amp.ok()) {
      lv2_log_error(&logger_, "%s\n",
                    std::string(amp.status().message()).c_str());
      return nullptr;
    }
    for (const std::string& note : (*amp)->notes())
      lv2_log_note(&logger_, "%s: %s\n", path.c_str(), note.c_str());
    if (IsMismatched(**amp)) {
      lv2_log_warning(&logger_, "%s is for %g Hz, but the host runs at %g Hz\n",
                      path.c_str(), (*amp)->sample_rate(), rate_);
    }
    const std::lock_guard<std::mutex> lock(path_mutex_);
    path_ = path;
    return *std::move(amp);
  }

  // Returns whether the host asks which model is playing.
  bool ReadMessages() {
    bool asked = false;
    const auto* const messages =
        static_cast<const LV2_Atom_Sequence*>(ports_[kControl]);
    LV2_ATOM_SEQUENCE_FOREACH(messages, event) {
      if (!lv2_atom_forge_is_object_type(&forge_, event->body.type)) continue;
      const auto* object =
          reinterpret_cast<const LV2_Atom_Object*>(&event->body);
      asked |= object->body.otype == get_;
      const LV2_Atom* property = nullptr;
      const LV2_Atom* value = nullptr;
      lv2_atom_object_get(object, property_, &property, value_, &value, 0);
      if (object->body.otype == set_ && property != nullptr &&
          property->type == forge_.URID &&
          reinterpret_cast<const LV2_Atom_URID*>(property)->body == model_ &&
          value != nullptr && value->type == forge_.Path)
        worker_.schedule_work(worker_.handle, lv2_atom_total_size(value),
                              value);
    }
    return asked;
  }

  // Tells the host the path of `amp`, unless that is null.
  void Notify(const Amp* amp) {
    auto* const port = static_cast<LV2_Atom*>(ports_[kNotify]);
    const uint32_t room = port->size;
    lv2_atom_forge_set_buffer(&forge_, reinterpret_cast<uint8_t*>(port), room);
    LV2_Atom_Forge_Frame sequence;
    if (lv2_atom_forge_sequence_head(&forge_, &sequence, 0) == 0) return;
    constexpr size_t kAroundPath = 128;
    if (amp != nullptr && amp->path().size() + kAroundPath <= room) {
      LV2_Atom_Forge_Frame object;
      lv2_atom_forge_frame_time(&forge_, 0);
      lv2_atom_forge_object(&forge_, &object, 0, set_);
      lv2_atom_forge_key(&forge_, property_);
      lv2_atom_forge_urid(&forge_, model_);
      lv2_atom_forge_key(&forge_, value_);
      lv2_atom_forge_path(&forge_, amp->path().c_str(),
                          static_cast<uint32_t>(amp->path().size()));
      lv2_atom_forge_pop(&forge_, &object);
    }
    lv2_atom_forge_pop(&forge_, &sequence);
  }

  const double rate_;
  LV2_Worker_Schedule& worker_;
  const LV2_URID model_;
  const LV2_URID get_;
  const LV2_URID set_;
  const LV2_URID property_;
  const LV2_URID value_;
  LV2_Atom_Forge forge_ = {};
  LV2_Log_Logger logger_ = {};
  std::array<void*, kPorts> ports_ = {};
  Player player_;
  // For the worker. They start where amp.ttl says.
  std::atomic<float> knobs_[2] = {0.5F, 0.5F};

  std::mutex path_mutex_;  // The audio thread never takes it.
  std::string path_;       // Of the amp that was opened last.
};

Plugin& Of(LV2_Handle handle) { return *static_cast<Plugin*>(handle); }

LV2_Handle Instantiate(const LV2_Descriptor* /*descriptor*/, double rate,
                       const char* /*bundle*/,
                       const LV2_Feature* const* features) {
  auto* map = Find<LV2_URID_Map>(features, LV2_URID__map);
  auto* worker = Find<LV2_Worker_Schedule>(features, LV2_WORKER__schedule);
  if (map == nullptr || worker == nullptr) return nullptr;
  return new (std::nothrow)
      Plugin(rate, *map, *worker, Find<LV2_Log_Log>(features, LV2_LOG__log));
}

constexpr LV2_Worker_Interface kWorker = {
    [](LV2_Handle plugin, LV2_Worker_Respond_Function respond,
       LV2_Worker_Respond_Handle handle, uint32_t /*size*/,
       const void* data) { return Of(plugin).Work(respond, handle, data); },
    [](LV2_Handle plugin, uint32_t /*size*/, const void* data) {
      Of(plugin).Receive(data);
      return LV2_WORKER_SUCCESS;
    },
    nullptr};

constexpr LV2_State_Interface kState = {
    [](LV2_Handle plugin, LV2_State_Store_Function store,
       LV2_State_Handle handle, uint32_t /*flags*/,
       const LV2_Feature* const* features) {
      return Of(plugin).Save(store, handle, features);
    },
    [](LV2_Handle plugin, LV2_State_Retrieve_Function retrieve,
       LV2_State_Handle handle, uint32_t /*flags*/,
       const LV2_Feature* const* features) {
      return Of(plugin).Restore(retrieve, handle, features);
    }};

const void* ExtensionData(const char* uri) {
  if (std::string_view(uri) == LV2_WORKER__interface) return &kWorker;
  return std::string_view(uri) == LV2_STATE__interface ? &kState : nullptr;
}

constexpr LV2_Descriptor kDescriptor = {
    kUri,
    Instantiate,
    [](LV2_Handle plugin, uint32_t port, void* data) {
      Of(plugin).Connect(port, data);
    },
    [](LV2_Handle plugin) { Of(plugin).Activate(); },
    [](LV2_Handle plugin, uint32_t count) { Of(plugin).Run(count); },
    nullptr,
    [](LV2_Handle plugin) { delete &Of(plugin); },
    ExtensionData};

}  // namespace
}  // namespace amp_lv2

LV2_SYMBOL_EXPORT const LV2_Descriptor* lv2_descriptor(uint32_t index) {
  return index == 0 ? &amp_lv2::kDescriptor : nullptr;
}
