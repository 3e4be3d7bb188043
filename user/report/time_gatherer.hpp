#pragma once

#include "report/gatherer.hpp"

namespace corebusy {

// For --by time: a row for each interval, with the view's total for that interval.
std::unique_ptr<Gatherer> time_gatherer(const Scope& scope);
// The key columns of such rows.
std::vector<Column> time_columns();

}  // namespace corebusy
