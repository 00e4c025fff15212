#include <malloc.h>

#include <csignal>
#include <iostream>

#include "tools/cli/command_line.h"

int main(int argc, char** argv) {
  // A write past `ulimit -f` then fails, and is cleaned up like any other.
  std::signal(SIGXFSZ, SIG_IGN);
#ifdef __GLIBC__
  // An import makes and frees many tensors of some megabytes. Left alone, glibc
  // hands each back to the system, and faulting them in takes most of the time.
  // NOLINTBEGIN(concurrency-mt-unsafe): there is one thread so far.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  // NOLINTEND(concurrency-mt-unsafe)
#endif
  return sparse_matmul::internal::RunCommandLine(argc, argv, std::cout,
                                                 std::cerr);
}
