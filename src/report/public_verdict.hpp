#pragma once

#include "launchcheck/verdict.hpp"
#include "model/verdict.hpp"

namespace launchcheck {

/// The types that users see, which may only grow. The model's own are free to change.
namespace api = ::launchcheck::v1;

/// The members that declare_result() lists, and no others.
api::Verdict plain_result(const Verdict& verdict);
api::Verdict public_verdict(const Verdict& verdict);

}  // namespace launchcheck
