#include "tools/cli/chrome_trace.h"

#include <algorithm>
#include <set>
#include <sstream>
#include <tuple>
#include <utility>

#include "nlohmann/json.hpp"
#include "tools/cli/report.h"

namespace sparse_matmul::internal {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kProcess = 1;

// Viewers take thread 0 for the kernel's idle task.
int ThreadOf(int worker) { return worker + 1; }

double Microseconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

Json Naming(const char* what, int worker, const std::string& name) {
  return {{"name", what},
          {"ph", "M"},
          {"pid", kProcess},
          {"tid", ThreadOf(worker)},
          {"args", {{"name", name}}}};
}

}  // namespace

std::string ToChromeTrace(const std::string& title,
                          std::vector<ChromeSpan> spans) {
  // A span comes before those that lie within it.
  std::sort(spans.begin(), spans.end(),
            [](const ChromeSpan& a, const ChromeSpan& b) {
              return std::tie(a.start, b.end) < std::tie(b.start, a.end);
            });
  Json events = Json::array({Naming("process_name", 0, title)});
  std::set<int> workers;
  for (const auto& [name, category, worker, start, end, operation] : spans) {
    if (workers.insert(worker).second) {
      events.push_back(
          Naming("thread_name", worker, "worker " + std::to_string(worker)));
    }
    events.push_back({{"name", name},
                      {"cat", category},
                      {"ph", "X"},
                      {"pid", kProcess},
                      {"tid", ThreadOf(worker)},
                      {"ts", Microseconds(start - spans.front().start)},
                      {"dur", Microseconds(end - start)}});
    if (operation != nullptr) events.back()["args"]["operation"] = operation;
  }
  std::ostringstream text;
  PrintJson({{"displayTimeUnit", "ns"}, {"traceEvents", std::move(events)}},
            text);
  return text.str();
}

}  // namespace sparse_matmul::internal
