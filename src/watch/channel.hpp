#pragma once

// launchcheck's end of protocol/channel.hpp.

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "base/platform/linux/process.hpp"
#include "protocol/channel.hpp"
#include "protocol/messages.hpp"

namespace launchcheck {

class Channel {
 public:
  /// Takes a message and returns the encoded answer, if it has one. A message for which it throws is counted as lost.
  using Handler = std::function<std::string(protocol::Message)>;

  /// `folder` is private to the user.
  explicit Channel(const std::string& folder);

  /// The value of protocol::kChannelVariable.
  std::string setting() const;
  /// It is part of that value, and of the name of the ledger's file.
  const std::string& name() const { return name_; }
  protocol::Ledger& ledger() const { return *ledger_; }

  /// Handles each message in the order sent, on a thread of its own, while `work` runs; then those that are left.
  void serve(const Handler& handle, const std::function<void()>& work);
  /// For `work`: runs `task` once all that was sent has been handled, and handles nothing meanwhile.
  void between_messages(const std::function<void()>& task);

 private:
  struct Connection {
    Descriptor socket;
    std::string bytes;
  };

  void serve_until_readable(int stop, const Handler& handle);
  /// False if nothing had come.
  bool take_messages(const Handler& handle);
  /// False if more is to come.
  bool finish(Connection& connection, const Handler& handle);
  void answer(int socket, std::string bytes, bool with_ledger) const;

  std::string secret_;
  std::string name_;
  std::string path_;
  Descriptor listeners_[2];
  Descriptor ledger_file_;
  std::unique_ptr<protocol::Ledger, void (*)(protocol::Ledger*)> ledger_;
  std::list<Connection> connections_;
  const Handler* handler_ = nullptr;
  std::mutex handling_;
};

}  // namespace launchcheck
