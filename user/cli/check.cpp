#include <unistd.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/findings.hpp"
#include "cli/output.hpp"
#include "cli/planning.hpp"
#include "cli/session.hpp"

namespace corebusy {

int run_check(const Options& options) {
  raise_open_file_limit();
  const Plan plan = plan_for(options);
  const std::vector<Finding> findings = options.self_test ? self_test(plan) : survey_machine(plan);
  Output(options.output, STDOUT_FILENO).write(render_findings(findings, options.view.format));
  return std::ranges::find(findings, Finding::Status::Failed, &Finding::status) == findings.end()
             ? 0
             : 1;
}

}  // namespace corebusy
