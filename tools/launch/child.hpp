#pragma once

#include <functional>
#include <string>
#include <vector>

namespace tools {

/// Runs a program and returns its exit status, or 128 plus the number of the signal that killed it.
/// While it runs, SIGINT, SIGTERM, SIGHUP and SIGQUIT are forwarded to it, and poll() is called
/// every 20 ms. Afterwards this process ignores the first such signal of each kind, so that one
/// Ctrl-C does not lose what the program has recorded.
int run_child(const std::vector<std::string>& words, const std::function<void()>& poll);

}  // namespace tools
