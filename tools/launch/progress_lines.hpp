// Tells the user what a long run is doing.
#pragma once

#include <functional>
#include <future>
#include <string>

namespace tools {

/// From two seconds after it is made until it is destroyed, prints a line such as
/// "dvrprof: emulating march, 40% (6 s)" to standard error, at intervals that grow to 30 seconds.
/// No line is ever redrawn, since the profiled program may be writing to the same terminal.
class ProgressLines {
 public:
  /// A background thread polls activity() for the text to print. An empty string prints nothing.
  explicit ProgressLines(std::function<std::string()> activity);
  ProgressLines(const ProgressLines&) = delete;
  ~ProgressLines() { stop_.set_value(); }

 private:
  std::promise<void> stop_;
  std::future<void> printer_;  ///< Its destructor waits for the thread.
};

}  // namespace tools
