// The flags and help of `sparse-matmul`.

#ifndef TOOLS_CLI_COMMAND_LINE_H_
#define TOOLS_CLI_COMMAND_LINE_H_

#include <ostream>

namespace sparse_matmul::internal {

// Runs the command that `argv` names. Returns the exit code: 0 for success, 1
// for a failure and 2 for bad usage. Errors go to `err`.
int RunCommandLine(int argc, const char* const* argv, std::ostream& out,
                   std::ostream& err);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_COMMAND_LINE_H_
