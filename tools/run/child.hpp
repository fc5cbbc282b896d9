#pragma once

#include <string>
#include <vector>

namespace tools {

/// Runs a program in this environment, and returns its status as a shell does: 128 plus the number
/// of a signal that ended it. Meanwhile signals that would end this process go to the program.
int run_child(std::vector<std::string> words);

}  // namespace tools
