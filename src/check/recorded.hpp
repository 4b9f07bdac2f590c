#pragma once

// The launch table that `run --record` writes. Beside the usual columns it says where each launch was seen, and where
// its kernel's binary lies, since its numbers hold only for the GPU that ran it.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/verdict.hpp"
#include "read/text/launch_table.hpp"

namespace launchcheck {

/// The table for the launches of a run.
std::string recorded_table(const std::vector<Verdict>& verdicts);

/// Null for a row that was not recorded.
std::shared_ptr<CallRecord> call_record_in(const LaunchTable& table, const CsvRecord& row);
/// Equal for rows that differ only in their count.
std::string recorded_identity(const LaunchTable& table, const CsvRecord& row);

/// A kernel with the numbers that a driver reported for it.
std::shared_ptr<const Kernel> observed_kernel(const std::string& symbol, const std::string& binary,
                                              const Resources& resources, const std::optional<Version>& runtime);

}  // namespace launchcheck
