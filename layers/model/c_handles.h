// How the C functions make their handles, and report a failure to.

#ifndef LAYERS_MODEL_C_HANDLES_H_
#define LAYERS_MODEL_C_HANDLES_H_

#include <cstddef>
#include <exception>
#include <new>
#include <stdexcept>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "numerics/platform/logging.h"
#include "sparse_matmul/c_api.h"
#include "sparse_matmul/model.h"

struct smm_model {
  sparse_matmul::Model model;
};

namespace sparse_matmul::internal {

// The caller's buffer for the cause of a failure.
class Message {
 public:
  Message(char* buffer, size_t size) : buffer_(buffer), size_(size) {}

  // Does not allocate, so it can report a lack of memory.
  smm_status Report(smm_status status, absl::string_view text) const {
    if (buffer_ != nullptr && size_ > 0) {
      buffer_[text.copy(buffer_, size_ - 1)] = '\0';
    }
    return status;
  }

  // Tells the log callback too.
  smm_status Fail(smm_status status, const char* text) const {
    Log(SMM_LOG_ERROR, text);
    return Report(status, text);
  }

 private:
  char* buffer_;
  size_t size_;
};

// Wraps the StatusOr that `make` returns in a new handle. An error of its that
// has no more particular status becomes `failure`.
template <typename Handle, typename Make>
smm_status Create(bool has_source, const Make& make, smm_status failure,
                  Handle** handle, Message message) noexcept {
  if (handle != nullptr) *handle = nullptr;
  if (handle == nullptr || !has_source) {
    return message.Fail(SMM_INVALID_ARGUMENT, "a required pointer is null");
  }
  try {
    auto made = make();
    if (!made.ok()) {
      const absl::Status& error = made.status();
      if (absl::IsResourceExhausted(error)) failure = SMM_OUT_OF_RESOURCES;
      if (failure == SMM_DEVICE_ERROR && absl::IsInvalidArgument(error))
        failure = SMM_INVALID_ARGUMENT;
      return message.Fail(failure, std::string(error.message()).c_str());
    }
    *handle = new Handle{*std::move(made)};
    return message.Report(SMM_OK, "");
  } catch (const std::bad_alloc&) {
    return message.Fail(SMM_OUT_OF_RESOURCES, "out of memory");
  } catch (const std::length_error&) {  // Where a size has 32 bits.
    return message.Fail(SMM_OUT_OF_RESOURCES, "out of memory");
  } catch (const std::exception& error) {
    return message.Fail(SMM_INTERNAL_ERROR, error.what());
  }
}

inline bool IsBuffer(const void* data, size_t size) {
  return data != nullptr || size == 0;
}

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_C_HANDLES_H_
