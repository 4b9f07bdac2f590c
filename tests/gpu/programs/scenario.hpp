#pragma once

#include <cstdio>
#include <map>
#include <string>

// The tests compare these lines with the report, and so also see that watching changes no result.
inline void say(int error) {
  std::printf("error %d\n", error);
  std::fflush(stdout);
}

inline int run_scenario(const std::map<std::string, void (*)()>& scenarios, const char* name) {
  const auto found = scenarios.find(name);
  if (found == scenarios.end()) {
    std::fprintf(stderr, "no scenario is named '%s'\n", name);
    return 2;
  }
  found->second();
  return 0;
}
