// What the server of --live answers. All of it comes from memory, and none from the disk.
//
//   GET  /                   the viewer, with the latest frame
//   GET  /status             LiveStatus in the viewer's types.d.ts
//   GET  /frames/7           PageData for frame 7, or for 7,9, or for latest
//   GET  /frames/7/TERM      a term of that page's maps
//   POST /save/7             see HeldFrames::save()
#pragma once

#include <list>

#include "io/local_server.hpp"
#include "tools/live/held_frames.hpp"
#include "tools/views/viewer/page.hpp"

namespace tools {

/// Only one thread may call it.
class LiveSite {
 public:
  explicit LiveSite(HeldFrames& frames) : frames_(frames) {}

  io::HttpResponse answer(const io::HttpRequest& request);

 private:
  struct Page {
    std::string numbers;
    std::vector<FramePtr> frames{};
    std::vector<NamedReport> reports{};
    PageMaps maps{};
    dvrprof::detail::Json data{};
  };

  /// Null if a frame is gone.
  const Page* page_of(const std::string& numbers);
  io::HttpResponse first_page();

  HeldFrames& frames_;
  std::list<Page> pages_;  ///< The last few that were asked for, and the latest first.
};

}  // namespace tools
