#include <algorithm>
#include <random>

#include "harness/stage.hpp"

namespace testing {
namespace {

class ScriptMaker {
 public:
  explicit ScriptMaker(unsigned seed)
      : random_(seed), hot_(seed % 3 == 1), empty_(seed % 13 == 12) {}

  Script make() {
    script_.width = 1 + below(12);
    script_.height = 1 + below(6);
    script_.drift = below(3) * 0.4;
    script_.warp_drift = below(2) * 0.3;
    script_.seed = random_();
    const auto up_to = [&](int most) { return static_cast<unsigned>(1 + below(most)); };
    script_.gpu = {up_to(4), up_to(3), up_to(7), up_to(5), up_to(2), up_to(9), up_to(16)};
    if (hot_) script_.gpu = {up_to(2), 2, 1, up_to(6), up_to(2), 1, up_to(12)};
    script_.gpu.l2_fetch_bytes = 32U << below(3);
    // Just around the capacities, so that hits, evictions and partly filled lines all occur.
    span_ = hot_ ? 128 * static_cast<int>(script_.gpu.l1_ways + below(8)) : 256 << below(8);
    add_tags();
    for (int launches = empty_ ? 0 : 1 + below(3); launches != 0; --launches) add_launch();
    return script_;
  }

 private:
  int below(int limit) { return static_cast<int>(random_() % limit); }

  /// Tags begin anywhere, touch or leave gaps, and are not given in the order of their addresses.
  void add_tags() {
    script_.tags.clear();
    std::uint32_t offset = 0;
    for (int count = below(5); count != 0; --count) {
      offset += below(2) * 4 * below(span_ / 16);
      const std::uint32_t bytes = 4 + 4 * below(span_ / 16);
      script_.tags.insert(script_.tags.begin() + below(static_cast<int>(script_.tags.size()) + 1),
                          {"tag " + std::to_string(count), offset, bytes});
      offset += bytes;
    }
  }

  void add_launch() {
    ScriptLaunch& launch = script_.launches.emplace_back();
    launch.block_threads = below(2) == 0 ? 64 : 1 + below(100);
    for (int blocks = 1 + below(9); blocks != 0; --blocks) {
      for (unsigned first = 0; first < launch.block_threads; first += 32) {
        const std::uint32_t present =
            0xffffffffU >> (32 - std::min(32U, launch.block_threads - first));
        std::vector<Step>& steps = launch.warps.emplace_back();
        for (int count = below(5) == 0 ? below(2) : below(40); count != 0; --count) {
          steps.push_back(make_step(present, below(steps.empty() ? 2 : 10) == 0));
        }
      }
    }
  }

  Step make_step(std::uint32_t present, bool binds) {
    Step step{
        binds ? Action::bind_pixel : static_cast<Action>(below(7)), present, below(3) == 0, {}, {}};
    for (int thinning = below(4); thinning != 0; --thinning) step.lanes &= random_();
    if (step.lanes == 0) step.lanes = 1;
    const int alignment = step.action == Action::load_float4 ? 16 : 4;
    const int base = below(span_);
    const int stride = below(4) * alignment;
    const bool scattered = below(4) == 0;
    for (int lane = 0; lane < 32; ++lane) {
      const int offset = scattered ? below(span_) : (base + lane * stride) % span_;
      step.a[lane] = binds ? below(script_.width + 2) - 1 : offset / alignment * alignment;
      step.b[lane] = below(script_.height + 1);
    }
    return step;
  }

  std::mt19937 random_;
  bool hot_, empty_;
  int span_ = 0;
  Script script_;
};

}  // namespace

Script random_script(unsigned seed) { return ScriptMaker(seed).make(); }

}  // namespace testing
