#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

namespace tools {

/// A process that the child has started, as a wrapper script starts a renderer.
struct Grandchild {
  int id;           ///< 0 if there is none.
  bool is_awaited;  ///< It is waited for even if the child has ended.
};

/// Runs a program and returns its exit status, or 128 plus the number of the signal that killed it.
/// While it runs, SIGINT, SIGTERM, SIGHUP and SIGQUIT reach it and its grandchild() once each, and
/// poll() is called after each `pause`.
int run_child(const std::vector<std::string>& words, std::chrono::milliseconds pause,
              const std::function<void()>& poll, const std::function<Grandchild()>& grandchild);

}  // namespace tools
