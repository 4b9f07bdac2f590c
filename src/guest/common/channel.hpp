#pragma once

// A guest's end of protocol/channel.hpp. Trouble with it is never the program's trouble: it is counted as a loss.

#include <string>

#include "guest/common/isolation.hpp"
#include "protocol/channel.hpp"
#include "protocol/messages.hpp"

namespace launchcheck::guest {

/// False if launchcheck did not start this program.
bool is_watched();

bool is_rescuing();

/// Says hello, unless that is done. Null while launchcheck is out of reach.
protocol::Ledger* joined_ledger();

/// Blank until the hello is answered.
const protocol::Welcome& welcome();

/// Sends an encoded message, and waits for the answer if there is a place for it.
bool deliver(std::string_view message, std::string* answer);

template <typename Message>
bool tell(const Message& message, std::string* answer = nullptr) {
  bool delivered = false;
  isolated([&] {
    std::string bytes;
    protocol::encode_named(bytes, message);
    delivered = deliver(bytes, answer);
  });
  return delivered;
}

template <typename Question>
std::optional<typename Question::Answer> ask(const Question& question) {
  std::optional<typename Question::Answer> answer;
  if (std::string bytes; tell(question, &bytes))
    isolated([&] { answer = protocol::Decoder::whole<typename Question::Answer>(bytes); });
  return answer;
}

// What a guest tells launchcheck beside its calls. Some of it waits for send_pending().

/// Tells the user of something that the guest cannot see, once this process has anything else to record.
void add_caveat(const std::string& text);

/// Tells the user now. Each text is sent once.
void send_notice(protocol::Notice::Kind kind, const std::string& text);

void add_registration(const void* host_function, const char* symbol);
void send_registrations();

void send_pending();

}  // namespace launchcheck::guest
