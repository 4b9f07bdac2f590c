#include "cli/command.hpp"

int main(int argc, char** argv) { return launchcheck::run_command_line(argc, argv); }
