#include "tests/support/system.h"

#include <cstdlib>
#include <fstream>
#include <string>

#if defined(_WIN32)
#include <windows.h>
#elif defined(__linux__)
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace csrblocksparse::test {

using sparse_matmul::internal::CpuSet;

#if defined(_WIN32)

int ThisThreadId() { return static_cast<int>(GetCurrentThreadId()); }

// It is if it gets no time over a few ticks.
bool IsAsleep(int thread_id) {
  HANDLE thread = OpenThread(THREAD_QUERY_INFORMATION, FALSE, thread_id);
  if (thread == nullptr) return false;
  const auto time = [&] {
    FILETIME unused, kernel, user;
    GetThreadTimes(thread, &unused, &unused, &kernel, &user);
    return kernel.dwLowDateTime + user.dwLowDateTime;
  };
  const DWORD before = time();
  Sleep(40);
  const bool asleep = time() == before;
  CloseHandle(thread);
  return asleep;
}

bool Confine(const CpuSet& cpus) {
  return SetProcessAffinityMask(GetCurrentProcess(), cpus[0]) != 0;
}

bool Forbid(void* pages, size_t bytes) {
  DWORD before = 0;
  return VirtualProtect(pages, bytes, PAGE_NOACCESS, &before) != 0;
}

void SetVariable(const char* name, const char* value) {
  _putenv_s(name, value);
}

#else

#ifdef __linux__
int ThisThreadId() { return gettid(); }

bool IsAsleep(int thread_id) {
  std::string stat;  // "id (name) state ..."
  std::getline(
      std::ifstream("/proc/self/task/" + std::to_string(thread_id) + "/stat"),
      stat);
  return stat.find(") S ") != std::string::npos;
}

bool Confine(const CpuSet& cpus) {
  return sched_setaffinity(0, sizeof(cpus),
                           reinterpret_cast<const cpu_set_t*>(cpus.data())) ==
         0;
}

bool Forbid(void* pages, size_t bytes) {
  return mprotect(pages, bytes, PROT_NONE) == 0;
}
#else
int ThisThreadId() { return 1; }
bool IsAsleep(int /*thread_id*/) { return false; }
bool Confine(const CpuSet& /*cpus*/) { return true; }
bool Forbid(void* /*pages*/, size_t /*bytes*/) { return true; }
#endif

void SetVariable(const char* name, const char* value) {
  setenv(name, value, /*overwrite=*/1);
}

#endif

}  // namespace csrblocksparse::test
