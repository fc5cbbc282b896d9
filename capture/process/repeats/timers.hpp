// The two ways in which `dvrprof try` gets a time.
#pragma once

#include "capture/process/repeats/tries.hpp"

namespace run {

class MeasuringTimer : public Timer {
 public:
  RepeatedTime time(RepeatedLaunch& repeated, Variant* variant, const instrument::Change& change,
                    const void* table) override;
  std::vector<double> block_times(RepeatedLaunch& repeated,
                                  const instrument::Change& change) override;
};

/// Records each run in the emulator as a frame of its own, and models that.
class ModellingTimer : public Timer {
 public:
  ModellingTimer(Images& images, Buffers& buffers, const dvrprof::Options& options,
                 const dvrprof::Gpu& gpu)
      : images_(images), buffers_(buffers), options_(options), gpu_(gpu) {}

  RepeatedTime time(RepeatedLaunch& repeated, Variant* variant, const instrument::Change& change,
                    const void* table) override;
  std::vector<double> block_times(RepeatedLaunch& repeated,
                                  const instrument::Change& change) override;

 private:
  Images& images_;
  Buffers& buffers_;
  const dvrprof::Options& options_;
  const dvrprof::Gpu& gpu_;
  std::map<instrument::Change, std::vector<double>> block_times_;
};

}  // namespace run
