#include "tools/benchmarks/peer_trial.h"

#include <dlfcn.h>

#include <memory>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace sparse_matmul::internal {

absl::StatusOr<Trial> PeerTrial(const std::string& library,
                                const PeerWork& work) {
  // Never closed: few runtimes expect to be unloaded.
  void* code = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (code == nullptr) return absl::InvalidArgumentError(dlerror());
  auto* open = reinterpret_cast<decltype(&PeerOpen)>(dlsym(code, "PeerOpen"));
  auto* run = reinterpret_cast<decltype(&PeerRun)>(dlsym(code, "PeerRun"));
  auto* close =
      reinterpret_cast<decltype(&PeerClose)>(dlsym(code, "PeerClose"));
  if (open == nullptr || run == nullptr || close == nullptr) {
    return absl::InvalidArgumentError(
        absl::StrCat(library, " must export PeerOpen, PeerRun and PeerClose"));
  }
  void* opened = open(&work);
  if (opened == nullptr) {
    return absl::UnimplementedError(absl::StrCat(
        library, " declines the task '", work.task, "' in ", work.type));
  }
  const std::shared_ptr<void> handle(opened, close);
  return Trial([run, handle](int warm_up, int steps) {
    return run(handle.get(), warm_up, steps);
  });
}

}  // namespace sparse_matmul::internal
