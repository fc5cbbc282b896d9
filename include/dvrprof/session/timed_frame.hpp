// Times a frame with its hooks dormant, for dvrprof::profile.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <vector>

#include "dvrprof/detail/cuda_state.hpp"
#include "dvrprof/record/cuda/stopwatch.hpp"
#include "dvrprof/record/cuda/units.hpp"
#include "dvrprof/report/measured.hpp"

namespace dvrprof::detail {

class TimedFrame {
 public:
  /// Calls render() for the frame's time, and once more for the times of its warps.
  TimedFrame(u64 pixels, const std::function<void()>& render) {
    Stopwatch watch;
    const auto time_once = [&] {
      check_cuda(cudaDeviceSynchronize(), "wait for the GPU before the frame");
      watch.start(nullptr);
      render();
      // The default stream does not wait for non-blocking ones.
      check_cuda(cudaDeviceSynchronize(), "finish the frame");
      watch.stop(nullptr);
      return watch.seconds();
    };
    timing_ = time_repeatedly(time_once);

    // There is room for eight passes over the frame.
    Ring ring{};
    ring.is_open = 1;
    for (ring.clock_slots = 4096; ring.clock_slots < pixels / 2;) ring.clock_slots *= 2;
    DeviceArray<ClockSlot> slots;
    ring.clocks = slots.zeroed(ring.clock_slots);
    {
      const ClockedHooks clocked(ring);
      clocked_seconds_ = time_once();
    }
    for (const ClockSlot& slot : download(ring.clocks, ring.clock_slots)) {
      const WarpKey key{slot.key};
      if (slot.clocks.start_cycle != 0)
        launches_[key.launch()].warps[{key.block(), key.warp()}] = slot.clocks;
    }
  }

  /// The report must be of the same launches.
  void add_to(ReportData& report) {
    if (!has_real_clocks() || !report.work) return;
    MeasuredReport measured;
    measured.seconds = timing_.seconds;
    measured.spread_seconds = timing_.spread;
    measured.warp_clock_slowdown = clocked_seconds_ / timing_.seconds;
    std::vector<TimedLaunch> timed = match_launches(*report.work);
    for (std::size_t i = 0; i < timed.size(); ++i) {
      const std::string& name = report.work->passes[report.work->launches[i].pass].name;
      if (!timed[i].warps.empty() && !name.empty())
        add_pass_time(measured.passes, {name, timed[i].seconds});
    }
    add_measured(report, std::move(measured), timed);
  }

 private:
  /// While it lives, the hooks of pixels and stores read the clocks.
  struct ClockedHooks {
    explicit ClockedHooks(const Ring& ring) { HookedUnit::set_ring_everywhere(ring); }
    ClockedHooks(const ClockedHooks&) = delete;
    ClockedHooks& operator=(const ClockedHooks&) = delete;
    ~ClockedHooks() {
      cudaDeviceSynchronize();
      HookedUnit::set_ring_everywhere(Ring{});
    }
  };

  /// The launches that have read the clocks are those that name pixels, in the same order. Each
  /// gets the fraction of the frame's time that lies between its first reading and its last. With
  /// no such readings, the model divides the frame's time.
  std::vector<TimedLaunch> match_launches(const FrameWork& work) {
    std::vector<TimedLaunch> timed(work.launches.size());
    std::vector<std::size_t> with_pixels;
    for (std::size_t i = 0; i < timed.size(); ++i) {
      if (std::any_of(work.places[i].begin(), work.places[i].end(),
                      [](const WarpPlace& place) { return place.pixels != 0; }))
        with_pixels.push_back(i);
    }
    double sum = 0;
    auto clocked = launches_.begin();
    for (std::size_t i = 0; with_pixels.size() == launches_.size() && i < with_pixels.size(); ++i) {
      u64 start = ~u64{0}, end = 0;
      for (const auto& [name, clocks] : clocked->second.warps)
        start = std::min(start, clocks.start_ns), end = std::max(end, clocks.end_ns);
      if (end > start)
        timed[with_pixels[i]] = {real(end - start) * 1e-9, std::move(clocked->second.warps)};
      sum += timed[with_pixels[i]].seconds;
      ++clocked;
    }
    for (std::size_t i = 0; i < timed.size(); ++i) {
      timed[i].seconds =
          timing_.seconds * (sum > 0 ? timed[i].seconds / std::max(sum, clocked_seconds_)
                                     : work.estimates[i].seconds / work.estimate.seconds);
    }
    return timed;
  }

  RepeatedTime timing_;
  double clocked_seconds_ = 0;
  std::map<u32, TimedLaunch> launches_;  ///< By WarpKey::launch().
};

}  // namespace dvrprof::detail
