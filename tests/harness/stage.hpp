// Acts a Script out through the real hooks.
#pragma once

#include "common/buffer.hpp"
#include "harness/profile.hpp"
#include "harness/script.hpp"

namespace testing {

class Stage {
 public:
  explicit Stage(Script script) : script_(std::move(script)) { pool_.clear(); }

  /// The script's own GPU, drift and seed replace those of `options`.
  Counts perform(dvrprof::Options options = quick_options()) const;
  Counts count_naively() const {
    return testing::count_naively(script_, reinterpret_cast<std::uint64_t>(pool_.data()));
  }

 private:
  Script script_;
  examples::Buffer<char> pool_{Script::pool_bytes};
};

/// A frame of a few launches on a small random GPU. Some seeds give one hot set, some no work at
/// all.
Script random_script(unsigned seed);

}  // namespace testing
