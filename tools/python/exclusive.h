// Makes what has threads and scratch, such as a Stream, safe from Python's
// threads.

#ifndef TOOLS_PYTHON_EXCLUSIVE_H_
#define TOOLS_PYTHON_EXCLUSIVE_H_

#include <stdexcept>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace sparse_matmul::internal {

// Every call needs the interpreter lock, which is what guards `in_use_`.
template <typename Runner>
class Exclusive {
 public:
  // Errors call it by `noun`.
  explicit Exclusive(Runner runner, const char* noun = "stream")
      : runner_(std::move(runner)), noun_(noun) {}
  Exclusive(const Exclusive&) = delete;
  Exclusive& operator=(const Exclusive&) = delete;

  int threads() const { return runner_.threads(); }

  // Returns `function(runner)`, which may release the lock meanwhile. Raises
  // RuntimeError if another call has not finished.
  template <typename Function>
  auto Use(Function function) {
    if (in_use_) {
      throw std::runtime_error(absl::StrCat(
          "the ", noun_,
          " is in use by another thread. Give each thread its own"));
    }
    in_use_ = true;
    const absl::Cleanup done = [this] { in_use_ = false; };
    return function(runner_);
  }

 private:
  Runner runner_;
  const char* const noun_;
  bool in_use_ = false;
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_PYTHON_EXCLUSIVE_H_
