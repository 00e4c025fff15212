// Running without Python's global interpreter lock.

#ifndef TOOLS_PYTHON_GIL_H_
#define TOOLS_PYTHON_GIL_H_

#include <unistd.h>

#include "absl/cleanup/cleanup.h"
#include "nanobind/nanobind.h"

namespace sparse_matmul::internal {

// Releases the lock for its lifetime. Unlike nanobind's gil_scoped_release, it
// is safe in a daemon thread.
class WithoutGil {
 public:
  WithoutGil() : thread_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { Acquire(); }

  // Takes the lock back to call `function`, and then to run signal handlers. It
  // throws what they raise, such as KeyboardInterrupt. Only the thread that
  // made this object may call it.
  template <typename Function>
  void CallPython(Function function) {
    Acquire();
    const absl::Cleanup release = [this] { thread_ = PyEval_SaveThread(); };
    function();
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
  }

  void CheckSignals() {
    CallPython([] {});
  }

 private:
  void Acquire() {
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      // Python is exiting, and before 3.14 it ends a daemon thread by unwinding
      // it, which aborts at a destructor. Later versions park it, as this does.
      while (true) pause();
    }
  }

  PyThreadState* thread_;
};

template <typename Function>
auto CallWithoutGil(Function function) {
  const WithoutGil released;
  return function();
}

}  // namespace sparse_matmul::internal

#endif  // TOOLS_PYTHON_GIL_H_
