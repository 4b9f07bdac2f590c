// Says its second argument on standard error in the way that the first names, and dies.
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <iostream>
#include <stdexcept>
#include <string>

__attribute__((format(printf, 1, 2))) void complain(const char* format, ...) {
  va_list values;
  va_start(values, format);
  std::vfprintf(stderr, format, values);
  va_end(values);
}

int main(int, char** arguments) {
  const std::string way = arguments[1];
  const char* words = arguments[2];
  if (way == "fprintf") std::fprintf(stderr, "step %d, %.1f s: %s\n", 3, 0.5, words);
  if (way == "vfprintf") complain("step %d: %s\n", 3, words);
  if (way == "cerr") std::cerr << words << std::endl;
  if (way == "throw") throw std::runtime_error(words);
  if (way == "write" && write(STDERR_FILENO, words, std::strlen(words)) < 0) return 2;
  _exit(3);
}
