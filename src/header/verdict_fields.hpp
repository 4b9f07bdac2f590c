#pragma once

#include "header/rules_call.hpp"
#include "launchcheck/verdict.hpp"

namespace launchcheck::v1::detail {

/// Far less to compile than a vector that grows.
template <typename Item>
void make_room(std::vector<Item>& items, std::int64_t count) {
  std::vector<Item>(static_cast<std::size_t>(count)).swap(items);
}

inline void take_value(const PlainField& field, std::string& member) { member = field.text; }
inline void take_value(const PlainField& field, bool& member) { member = field.number != 0; }
template <typename Number>
void take_value(const PlainField& field, std::optional<Number>& member) {
  member = static_cast<Number>(field.number);
}

/// A TakeField that builds a Verdict. It passes over the fields of a later release.
__attribute__((cold)) inline void take_field(void* into, const PlainField* field) {
  Verdict& verdict = *static_cast<Verdict*>(into);
  const auto count = static_cast<std::int64_t>(field->number);
  const auto text = [&](std::string& member) { member = field->text; };
  const auto finding = [&]() -> Finding& { return verdict.findings[field->finding]; };
  switch (field->name) {
    // clang-format off
    case VerdictField::kText: text(verdict.text); break;
    case VerdictField::kFindingCount: make_room(verdict.findings, count); break;
    case VerdictField::kRule: text(finding().rule); break;
    case VerdictField::kSeverity: text(finding().severity); break;
    case VerdictField::kMessage: text(finding().message); break;
    case VerdictField::kNoteCount: make_room(finding().notes, count); break;
    case VerdictField::kNote: text(finding().notes[field->item]); break;
    case VerdictField::kFixCount: make_room(finding().fixes, count); break;
    case VerdictField::kChange: text(finding().fixes[field->item].change[field->column]); break;
    // clang-format on
    case VerdictField::kFix:
      text(finding().fixes[field->item].message);
      finding().fixes[field->item].safe = count != 0;
      break;
    default:
      declare_result([&](int number, const char* /*name*/, auto member) {
        if (number == static_cast<int>(field->name)) take_value(*field, verdict.*member);
      });
  }
}

}  // namespace launchcheck::v1::detail
