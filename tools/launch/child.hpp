#pragma once

#include <functional>
#include <string>
#include <vector>

namespace tools {

/// Runs a program in this environment, and returns its status as a shell does: 128 plus the number
/// of a signal that ended it. Meanwhile signals that would end this process go to the program,
/// and poll() is called every 20 ms. Afterwards it takes a second such signal to end this process,
/// so that one Ctrl-C does not lose what the program has recorded.
int run_child(const std::vector<std::string>& words, const std::function<void()>& poll);

}  // namespace tools
