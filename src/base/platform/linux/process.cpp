#include "base/platform/linux/process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/error.hpp"
#include "base/platform.hpp"
#include "base/platform/linux/signals.hpp"

namespace launchcheck {
namespace {

/// The null-terminated list that exec wants. It points into `strings`.
std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const auto& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& settings) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!settings.contains(std::string(*entry, std::strcspn(*entry, "=")))) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : settings) entries.push_back(formatted("{}={}", name, value));
  return entries;
}

/// Runs in our memory, so it makes only system calls. Returns the cause if it fails.
int become(const ProcessSetup& setup, char* const* arguments, char* const* variables) {
  if (setup.input >= 0) dup2(setup.input, STDIN_FILENO);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    if (setup.output >= 0) dup2(setup.output, stream);
  }
  restore_signals(setup.is_watched_program);
  if (setup.directory.empty() || chdir(setup.directory.c_str()) == 0) execvpe(arguments[0], arguments, variables);
  return errno;
}

}  // namespace

// posix_spawn can neither tie a child's life to ours nor have it ignore a signal, and fork is slow in a large process.
pid_t start_process(const ProcessSetup& setup) {
  const auto entries = environment_with(setup.environment);
  const auto arguments = c_strings(setup.command);
  const auto variables = c_strings(entries);
  volatile int cause = 0;
  volatile bool is_refused = false;
  const pid_t child = vfork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (setup.before_exec) cause = setup.before_exec();
    is_refused = cause != 0;
    if (!is_refused) cause = become(setup, arguments.data(), variables.data());
    _exit(127);
  }
  if (child < 0) cause = errno;
  if (cause == 0) return child;
  if (child > 0) waitpid(child, nullptr, 0);
  if (is_refused) fail("{} ({})", setup.refusal, std::strerror(cause));
  fail("cannot run {}: {}", setup.command.front(), std::strerror(cause));
}

int wait_for_process(pid_t process) {
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(process, &status, 0)) < 0)
    fail("a program's exit status was lost, as happens when SIGCHLD is ignored: {}", std::strerror(errno));
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Pipe::Pipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) fail("cannot make a pipe: {}", std::strerror(errno));
  reading = Descriptor(ends[0]);
  writing = Descriptor(ends[1]);
}

platform::ProcessResult platform::run_process(const std::vector<std::string>& command, const std::string& directory,
                                              const std::map<std::string, std::string>& environment) {
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  Pipe pipe;
  const pid_t child = start_process({command, directory, environment, nothing.get(), pipe.writing.get()});
  pipe.writing = Descriptor();
  std::string output;
  char chunk[1 << 16];
  for (ssize_t count = 0; (count = TEMP_FAILURE_RETRY(read(pipe.reading.get(), chunk, sizeof chunk))) > 0;)
    output.append(chunk, static_cast<std::size_t>(count));
  return {wait_for_process(child), std::move(output)};
}

}  // namespace launchcheck
