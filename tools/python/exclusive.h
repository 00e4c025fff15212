// Makes what has threads and scratch, such as a Stream, safe from Python's
// threads and from fork.

#ifndef TOOLS_PYTHON_EXCLUSIVE_H_
#define TOOLS_PYTHON_EXCLUSIVE_H_

#include <pthread.h>

#include <memory>
#include <stdexcept>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace sparse_matmul::internal {

// A number that differs in the child of a fork. Unlike the process's ID, it
// takes no system call.
inline int ForkDepth() {
  static int depth = 0;
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { ++depth; });
  return depth;
}

// Every call needs the interpreter lock, which is what guards `in_use_`.
template <typename Runner>
class Exclusive {
 public:
  // Errors call it by `noun`.
  explicit Exclusive(Runner runner, const char* noun = "stream")
      : runner_(std::make_unique<Runner>(std::move(runner))), noun_(noun) {}
  Exclusive(const Exclusive&) = delete;
  Exclusive& operator=(const Exclusive&) = delete;
  ~Exclusive() {
    // Its destructor would wait for the workers for ever.
    if (LostWorkers()) [[maybe_unused]]
      Runner* leaked = runner_.release();
  }

  int threads() const { return runner_->threads(); }

  // Returns `function(runner)`, which may release the lock meanwhile. Raises
  // RuntimeError if another call has not finished, or the workers are gone.
  template <typename Function>
  auto Use(Function function) {
    if (LostWorkers()) {
      throw std::runtime_error(absl::StrCat(
          "the ", noun_, "'s threads did not survive a fork. Make a new ",
          noun_, " in this process"));
    }
    if (in_use_) {
      throw std::runtime_error(absl::StrCat(
          "the ", noun_,
          " is in use by another thread. Give each thread its own"));
    }
    in_use_ = true;
    const absl::Cleanup done = [this] { in_use_ = false; };
    return function(*runner_);
  }

 private:
  bool LostWorkers() const {
    return fork_depth_ != ForkDepth() && threads() > 1;
  }

  std::unique_ptr<Runner> runner_;
  const char* const noun_;
  const int fork_depth_ = ForkDepth();
  bool in_use_ = false;
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_PYTHON_EXCLUSIVE_H_
