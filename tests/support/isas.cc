#include "tests/support/isas.h"

#include <string>

#include "gtest/gtest.h"
#include "sparse_matmul/isa.h"

namespace csrblocksparse::test {

void ForEachIsa(const std::function<void()>& check) {
  const absl::StatusOr<std::string> before = sparse_matmul::ActiveIsa();
  ASSERT_TRUE(before.ok()) << before.status();
  for (const std::string& isa : sparse_matmul::UsableIsas()) {
    SCOPED_TRACE(isa);
    ASSERT_TRUE(sparse_matmul::ForceIsa(isa).ok());
    check();
  }
  ASSERT_TRUE(sparse_matmul::ForceIsa(*before).ok());
}

}  // namespace csrblocksparse::test
