#include <csignal>
#include <iostream>

#include "tools/cli/command_line.h"

int main(int argc, char** argv) {
  // A write past `ulimit -f` then fails, and is cleaned up like any other.
  std::signal(SIGXFSZ, SIG_IGN);
  return sparse_matmul::internal::RunCommandLine(argc, argv, std::cout,
                                                 std::cerr);
}
