// The frames of a program under --live that the command still has, and those that the user has
// saved.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "capture/settings.hpp"
#include "tools/reports/report_file.hpp"

namespace tools {

/// It stays in the compact form until someone looks at it.
struct HeldFrame {
  run::RunOutcome outcome;
  std::string report;
  std::vector<std::string> omissions;

  dvrprof::Report load(WantedMaps maps) const;
};
using FramePtr = std::shared_ptr<const HeldFrame>;

/// Any thread may call it. Its memory grows only with the frames that are saved.
class HeldFrames {
 public:
  /// Frames are saved beside `output`. request_profile() asks the program for a profile of its next
  /// frame. `is_measured` says which kind of time the chart has.
  HeldFrames(std::string output, bool is_measured, std::function<void()> request_profile)
      : output_(std::move(output)),
        is_measured_(is_measured),
        request_profile_(std::move(request_profile)) {}

  void add(const FramePtr& frame);
  /// What the program or the recording library is doing, or why no frames come.
  void set_remark(std::string remark);

  // Each is null if there is no such frame.
  FramePtr latest() const;
  FramePtr last_profiled() const;
  /// A frame lasts while it is one of those two, is saved, or has any other owner.
  FramePtr find(std::uint64_t number) const;

  /// Saves that frame. If it was only timed or is gone, the program's next frame is saved instead.
  void save(std::uint64_t number);
  std::vector<std::string> saved_paths() const;

  /// LiveStatus in the viewer's types.d.ts.
  dvrprof::detail::Json status() const;

 private:
  struct Saved {
    FramePtr frame;
    std::string path;
  };

  void write(const FramePtr& frame);

  const std::string output_;
  const bool is_measured_;
  const std::function<void()> request_profile_;

  mutable std::mutex mutex_;
  FramePtr latest_, last_profiled_;
  std::map<std::uint64_t, std::weak_ptr<const HeldFrame>> by_number_;
  std::deque<std::pair<std::uint64_t, double>> times_;  ///< Each frame's number and seconds.
  std::map<std::uint64_t, Saved> saved_;
  std::uint64_t requests_ = 0, served_ = 0;  ///< Of profiles.
  std::uint64_t last_saved_ = 0;
  std::string remark_, failure_;
};

}  // namespace tools
