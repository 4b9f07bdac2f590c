#pragma once

// What a guest tells launchcheck beside its calls. Some of it waits for send_pending().

#include <string>

#include "protocol/messages.hpp"

namespace launchcheck::guest {

/// Tells the user of something that the guest cannot see, once this process has anything else to record.
void add_caveat(const std::string& text);

/// Tells the user now. Each text is sent once.
void send_notice(protocol::Notice::Kind kind, const std::string& text);

void add_registration(const void* host_function, const char* symbol);
void send_registrations();

void send_pending();

}  // namespace launchcheck::guest
