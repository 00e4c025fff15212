// Chooses a kernel table at run time.

#include <atomic>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "numerics/cpu_features.h"
#include "numerics/kernels/kernel_table.h"
#include "numerics/platform/platform.h"
#include "sparse_matmul/internal/require.h"
#include "sparse_matmul/isa.h"

namespace sparse_matmul {
namespace {

using internal::KernelTable;

constexpr char kVariable[] = "SPARSE_MATMUL_ISA";

std::atomic<const KernelTable*> forced_table{nullptr};

// The default first. AVX-512 lowers the clock of some CPUs, so it leads only
// where it is known to pay.
std::vector<const KernelTable*> UsableTables() {
  std::vector<const KernelTable*> tables;
#if defined(__x86_64__)
  if (internal::CpuHasAvx2()) tables.push_back(&internal::Avx2Kernels());
  if (internal::CpuHasAvx512()) {
    tables.push_back(internal::CpuHasAvx512Vnni()
                         ? &internal::Avx512VnniKernels()
                         : &internal::Avx512Kernels());
    if (internal::CpuPrefersAvx512()) std::swap(tables.front(), tables.back());
  }
#elif defined(__aarch64__)
  if (internal::CpuHasDotProducts()) {
    tables.push_back(&internal::NeonDotKernels());
  }
  tables.push_back(&internal::NeonKernels());
#elif defined(__arm__) && defined(__ARM_FP)
  if (internal::CpuHasNeon()) tables.push_back(&internal::Armv7Kernels());
#endif
#ifdef __wasm_simd128__
  // An engine without SIMD refuses the whole module, so nothing is a fallback.
  tables.push_back(&internal::Simd128Kernels());
#else
  tables.push_back(&internal::ScalarKernels());
#endif
  return tables;
}

absl::StatusOr<const KernelTable*> FindTable(const std::string& name,
                                             const std::string& source) {
  for (const KernelTable* table : UsableTables()) {
    if (name == table->name) return table;
  }
  return absl::InvalidArgumentError(absl::StrCat(
      source, " names '", name,
      "', which is unknown or which this CPU lacks; the usable ISAs are ",
      absl::StrJoin(UsableIsas(), ", ")));
}

absl::StatusOr<const KernelTable*> DefaultTable() {
  const char* name = std::getenv(kVariable);
  if (name == nullptr || *name == '\0') return UsableTables().front();
  return FindTable(name, kVariable);
}

}  // namespace

absl::StatusOr<const KernelTable*> internal::ActiveKernels() {
  if (const KernelTable* table = forced_table.load()) return table;
  // Never destroyed, so that it outlives the app's own static objects.
  static const auto* const kDefault =
      new absl::StatusOr<const KernelTable*>(DefaultTable());
  return *kDefault;
}

void internal::ForceKernels(const KernelTable& table) {
  forced_table.store(&table);
}

const KernelTable& internal::ActiveKernelsOrDie() {
  const absl::StatusOr<const KernelTable*> table = ActiveKernels();
  if (!table.ok()) Fail(std::string(table.status().message()).c_str());
  return **table;
}

std::vector<std::string> UsableIsas() {
  std::vector<std::string> names;
  for (const KernelTable* table : UsableTables()) {
    names.emplace_back(table->name);
  }
  return names;
}

absl::StatusOr<std::string> ActiveIsa() {
  const absl::StatusOr<const KernelTable*> table = internal::ActiveKernels();
  if (!table.ok()) return table.status();
  return (*table)->name;
}

absl::Status ForceIsa(const std::string& name) {
  const absl::StatusOr<const KernelTable*> table = FindTable(name, "ForceIsa");
  if (table.ok()) internal::ForceKernels(**table);
  return table.status();
}

}  // namespace sparse_matmul
