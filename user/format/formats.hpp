#pragma once

#include "report/report.hpp"

namespace corebusy {

// In the format of the report's options. `notes` are those that have not been shown yet.
std::string render(const Report& report, std::span<const Note> notes, bool is_first);

std::string render_table(const Report& report, std::span<const Note> notes, bool is_first);
std::string render_json(const Report& report);
std::string render_csv(const Report& report, bool is_first);
std::string render_separated(const Report& report);
std::string render_folded(const Report& report);
std::string render_svg(const Report& report);

// One sentence for each reason. It leaves out what makes no difference to this report.
std::vector<std::string> unavailable_sentences(const Report& report, std::span<const Note> notes);
std::string own_cost_sentence(const Period& period);
// Empty if nothing was lost.
std::string loss_sentence(const Losses& lost);

}  // namespace corebusy
