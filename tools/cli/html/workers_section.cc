// The balance between a stream's workers, and why it has as many as it has.

#include <algorithm>
#include <cstdint>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/cli/html/mask.h"
#include "tools/cli/html/sections.h"
#include "tools/cli/html/survey.h"
#include "tools/cli/html/text.h"

namespace sparse_matmul::internal {
namespace {

constexpr char kSection[] = R"(<section id="workers">
<h2>Workers</h2>
<p>The stored weights in the rows that each worker takes, and its share of the time that they all spend computing, not waiting. Worker 0 is the calling thread.%s</p>
%s<div class="panel"><table>
<thead><tr><th>Worker</th><th class="bar">Weights</th><th class="bar">Computing</th></tr></thead>
<tbody>
%s</tbody>
</table></div>
</section>
)";

// Why the stream has fewer workers than were asked for, or did worse than it
// would have with fewer. Empty if neither is so.
std::string Advice(const Survey& survey) {
  const int asked = survey.options.threads;
  const bool exact = survey.options.exact_threads;
  const int useful = survey.useful_workers;
  std::string advice;
  if (asked > useful) {
    advice = absl::StrCat(
        "This model is too small to gain from more than ",
        FormatCount(useful, "thread", "threads"),
        exact ? ". Only <code>--exact-threads</code> gave it more. "
              : ". <code>--exact-threads</code> shares it out all the same. ");
  }
  if ((exact ? asked : std::min(asked, useful)) > survey.cpus) {
    absl::StrAppend(&advice, "This process could use only ",
                    FormatCount(survey.cpus, "CPU", "CPUs"),
                    exact ? ", so the workers took turns."
                          : ", and a stream takes no more threads than that.");
  } else if (survey.step_us > 2 * survey.one_thread_us &&
             !(exact && asked > useful)) {
    advice +=
        "These threads were much slower than one. That happens when they take "
        "turns on a CPU, so measure again while the machine is idle.";
  }
  return advice;
}

}  // namespace

std::string WorkersSection(const Survey& survey) {
  const int count = static_cast<int>(survey.workers.size());
  int64_t most_weights = 1;
  double longest_us = 0;
  double total_us = 0;
  for (const Survey::Worker& worker : survey.workers) {
    most_weights = std::max(most_weights, worker.weights);
    longest_us = std::max(longest_us, worker.busy_us);
    total_us += worker.busy_us;
  }

  std::string rows;
  for (int i = 0; i < count; ++i) {
    const auto [weights, busy_us] = survey.workers[i];
    const bool idle = busy_us == 0;  // As all are, if a step only copies.
    absl::StrAppend(&rows, "<tr><th>", Swatch(ColourOfWorker(i)), i, "</th>",
                    BarCell(FormatCount(weights),
                            static_cast<double>(weights) / most_weights),
                    BarCell(FormatShare(idle ? 0 : busy_us / total_us),
                            idle ? 0 : busy_us / longest_us),
                    "</tr>\n");
  }
  std::string balance;
  if (count > 1 && total_us > 0) {
    balance =
        absl::StrFormat(" <strong>The busiest takes %.2f× the mean.</strong>",
                        longest_us * count / total_us);
  }
  std::string note = Advice(survey);
  if (!note.empty()) note = absl::StrCat("<p class=\"note\">", note, "</p>\n");
  return absl::StrFormat(kSection, balance, note, rows);
}

}  // namespace sparse_matmul::internal
