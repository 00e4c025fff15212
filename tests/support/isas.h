// Repeats a check with each kernel table.

#ifndef TESTS_SUPPORT_ISAS_H_
#define TESTS_SUPPORT_ISAS_H_

#include <functional>

namespace csrblocksparse::test {

// Calls `check` once with each usable ISA forced, and names it in any failure.
// Layers and gates keep the ISA that they were made with, so make them inside.
void ForEachIsa(const std::function<void()>& check);

}  // namespace csrblocksparse::test

#endif  // TESTS_SUPPORT_ISAS_H_
