// The account of lost time, and the words for it.
#pragma once

#include "report/sections.hpp"

namespace corebusy {

// The running time, and then the causes that were measured, largest first.
Ledger ledger_of(const Report& report);
// Whether the loss is worth more than one line.
bool is_disturbed(const Report& report);
// "/svc wanted 10.0 s of CPU and lost 59% of it."
std::string verdict_sentence(const Report& report);
// On the time off the CPU that is no loss, and on the main cause.
std::string closing_sentences(const Report& report, const Ledger& ledger);

}  // namespace corebusy
