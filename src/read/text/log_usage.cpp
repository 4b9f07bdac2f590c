#include "read/text/log_usage.hpp"

#include <algorithm>
#include <utility>

namespace launchcheck {
namespace {

constexpr std::pair<std::string_view, std::optional<std::int64_t> UsageLine::*> kUsageFields[] = {
    {"barriers", &UsageLine::barriers}, {"bytes smem", &UsageLine::smem},
    {"bytes lmem", &UsageLine::lmem},   {"bytes cumulative stack size", &UsageLine::stack},
    {"stack", &UsageLine::stack},       {"bytes cmem[0]", &UsageLine::constant_bank0}};

bool take_usage_field(LogCursor& cursor, UsageLine& usage) {
  cursor.take("used");
  for (const auto& [unit, field] : kUsageFields) {
    if (const auto value = cursor.amount(unit)) {
      usage.*field = value;
      return true;
    }
  }
  if (cursor.amount("bytes cmem[") || cursor.amount("bytes cmem(")) {
    return cursor.amount("]") || cursor.amount(")");
  }
  if (cursor.amount("textures") || cursor.amount("surfaces") || cursor.amount("samplers")) return true;
  const std::size_t next_field = cursor.line().find(',');
  if (next_field != std::string_view::npos) cursor.advance(next_field);
  return next_field != std::string_view::npos;
}

}  // namespace

std::optional<UsageLine> take_usage_line(LogCursor& cursor) {
  LogCursor ahead = cursor;
  if (!ahead.take("Used") && !ahead.take("used")) return std::nullopt;
  UsageLine usage{.regs = ahead.amount("register")};
  if (!usage.regs) return std::nullopt;
  if (ahead.at("s,") || ahead.rest().starts_with('s')) ahead.take("s");
  while (usage.complete && ahead.take(",")) usage.complete = take_usage_field(ahead, usage);
  cursor = ahead;
  return usage;
}

std::optional<Resources> take_frame_line(LogCursor& cursor) {
  Resources frame{.stack = cursor.amount("bytes stack frame")};
  if (!frame.stack) return std::nullopt;
  const auto stores = cursor.take(",") ? cursor.amount("bytes spill stores") : std::nullopt;
  const auto loads = cursor.take(",") ? cursor.amount("bytes spill loads") : std::nullopt;
  if (stores && loads) frame.spill_bytes = *stores + *loads;
  frame.spills = stores.value_or(0) + loads.value_or(0) > 0;
  return frame;
}

void apply_usage(const UsageLine& usage, const std::optional<CodeTarget>& target, Resources& resources) {
  resources.regs = usage.regs;
  resources.barriers = usage.barriers;
  // Sizes of 0 are left out, and constant memory is printed after shared memory.
  if (usage.smem || usage.complete || usage.constant_bank0) resources.static_smem = usage.smem.value_or(0);
  const bool may_predate_frames = target ? target->capability.sm < 30 : usage.smem && !usage.barriers;
  if (resources.stack || usage.stack || usage.lmem || (may_predate_frames && usage.complete)) {
    resources.stack = std::max(resources.stack.value_or(0), usage.stack.value_or(0)) + usage.lmem.value_or(0);
  }
}

}  // namespace launchcheck
