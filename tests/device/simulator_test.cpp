// The simulators against cases worked out on paper, and against the naive reference.
#include <dvrprof/detail/vectors.hpp>
#include <initializer_list>
#include <numeric>
#include <random>

#include "harness/files.hpp"
#include "harness/stage.hpp"
#include "harness/sums.hpp"

using namespace testing;

namespace {

#ifdef DVRPROF_CUDA
const std::vector<std::string> simulators = {"cuda", "cpu"};
#else
const std::vector<std::string> simulators = {"cpu"};
#endif

/// Checks each simulator of this build against the reference, and returns the counts they share.
/// The reference has no cost, so that is checked against the host's simulator in one window.
Counts agreed_counts(const Script& script, dvrprof::Options options = quick_options()) {
  const Stage stage(script);
  Counts expected = stage.count_naively();
  dvrprof::Options plain = quick_options();
  plain.simulator = dvrprof::Simulator::cpu;
  const Counts timed = stage.perform(plain);
  check_parts_add_up(timed);
  // The simulators round each fraction, and carry fractions from pixel to pixel.
  for (std::size_t i = 0; i < expected.allocations.size(); ++i) {
    for (const auto map :
         {&dvrprof::AllocationMaps::l2_bytes, &dvrprof::AllocationMaps::dram_bytes}) {
      dvrprof::PixelMap& exact = expected.allocations[i].pixels.*map;
      const dvrprof::PixelMap& rounded = timed.allocations.at(i).pixels.*map;
      double worst = 0;
      for (std::size_t pixel = 0; pixel < exact.size(); ++pixel)
        worst = std::max(worst, std::abs(double(rounded[pixel]) - double(exact[pixel])) -
                                    0.02 * double(exact[pixel]));
      CHECK(worst <= 1);
      exact = rounded;
    }
  }
  expected.cost = timed.cost;
  expected.pixels.cost = timed.pixels.cost;
  expected.pixels.idle = timed.pixels.idle;
  for (const std::string& simulator : simulators) {
    CAPTURE(simulator);
    options.simulator = simulator == "cuda" ? dvrprof::Simulator::cuda : dvrprof::Simulator::cpu;
    const Counts counts = stage.perform(options);
    CHECK(counts.simulator == simulator);
    check_same_counts(counts, expected);
  }
  return expected;
}

/// Lane l has the operand first + l * stride: an offset, or the x of a pixel in row 0.
Step step(Action action, int first, int stride, std::uint32_t lanes = ~0U) {
  Step result{action, lanes, false, {}, {}};
  for (int lane = 0; lane < 32; ++lane) result.a[lane] = first + lane * stride;
  return result;
}

/// One lane loads from these sectors in turn. Line n has the sectors 4n to 4n + 3.
std::vector<Step> walk(std::initializer_list<int> sectors) {
  std::vector<Step> steps;
  for (const int sector : sectors) steps.push_back(step(Action::load_float, 32 * sector, 0, 1));
  return steps;
}

/// One launch, with a block for each warp.
Script script_of(const std::vector<std::vector<Step>>& warps, const ScriptGpu& gpu = {}) {
  Script script;
  script.gpu = gpu;
  script.launches = {{32, warps}};
  return script;
}

std::string totals_of(const Script& script) { return spell(agreed_counts(script).totals); }

}  // namespace

TEST_SUITE("worked cases") {
  TEST_CASE("a dense warp takes 4 sectors of floats and 16 of float4, and a broadcast takes 1") {
    CHECK(totals_of(script_of({{step(Action::load_float, 0, 4)}})) ==
          "requests 1, lanes 32, sectors 4, L1 0, L2 0, DRAM 4");
    CHECK(totals_of(script_of({{step(Action::load_float4, 0, 16)}})) ==
          "requests 1, lanes 32, sectors 16, L1 0, L2 0, DRAM 16");
    CHECK(totals_of(script_of({{step(Action::load_float, 8, 0)}})) ==
          "requests 1, lanes 32, sectors 1, L1 0, L2 0, DRAM 1");
  }

  TEST_CASE("a float3 is three requests over the same 12 sectors, so two thirds hit") {
    CHECK(totals_of(script_of({{step(Action::load_float3, 0, 12)}})) ==
          "requests 3, lanes 96, sectors 36, L1 24, L2 0, DRAM 12");
  }

  TEST_CASE("a resident line misses for a sector that it lacks") {
    CHECK(totals_of(script_of({walk({0, 1, 0, 1, 2})})) ==
          "requests 5, lanes 5, sectors 5, L1 2, L2 0, DRAM 3");
  }

  TEST_CASE("the least recently used line goes, with all its sectors") {
    // Four ways. Line 0 is used again, so line 4 evicts line 1, whose sectors 4 and 5 come from L2.
    CHECK(totals_of(script_of({walk({0, 4, 5, 8, 12, 0, 16, 0, 4, 5})})) ==
          "requests 10, lanes 10, sectors 10, L1 2, L2 2, DRAM 6");
  }

  TEST_CASE("a cycle of five lines through four ways never hits, over many tiles of one set") {
    std::vector<Step> steps;
    for (int i = 0; i < 500; ++i) steps.push_back(walk({i % 5 * 4})[0]);
    CHECK(totals_of(script_of({steps})) ==
          "requests 500, lanes 500, sectors 500, L1 0, L2 495, DRAM 5");
  }

  TEST_CASE("a line that stays resident keeps a sector for as long as it takes") {
    // Sector 1 is used first and last. In between, sector 0 keeps its line alive among 200 others.
    std::vector<Step> steps = walk({1});
    for (int line = 1; line <= 200; ++line) {
      for (const Step& next : walk({0, 4 * line})) steps.push_back(next);
    }
    steps.push_back(walk({1})[0]);
    CHECK(totals_of(script_of({steps})) ==
          "requests 402, lanes 402, sectors 402, L1 200, L2 0, DRAM 202");
  }

  TEST_CASE("warps of one SM take turns") {
    // With one way, taking turns evicts each time. One after the other, only the first loads miss.
    ScriptGpu gpu;
    gpu.l1_ways = 1;
    CHECK(agreed_counts(script_of({walk({0, 0, 0}), walk({4, 4, 4})}, gpu)).totals.l1_hits == 4);
    gpu.resident_blocks = 2;
    CHECK(agreed_counts(script_of({walk({0, 0, 0}), walk({4, 4, 4})}, gpu)).totals.l1_hits == 0);
  }

  TEST_CASE("SMs share L2 but not L1, and a block goes to the SM that is free first") {
    ScriptGpu gpu;
    gpu.sms = 2;
    // The third block follows the short second one, and finds sector 4 in that SM's L1.
    CHECK(totals_of(script_of({walk({0, 0, 0}), walk({4}), walk({4, 0})}, gpu)) ==
          "requests 6, lanes 6, sectors 6, L1 3, L2 1, DRAM 2");
  }

  TEST_CASE("with two partitions, the other side's data is a near miss that needs no DRAM") {
    ScriptGpu gpu;
    gpu.sms = gpu.l2_partitions = 2;
    // Sector 0 is at home in partition 0, and sector 128 in partition 1. SM 0 reads both first.
    // SM 1 then finds 0 in the far partition, and 128 at its own side.
    CHECK(totals_of(script_of({walk({0, 128}), walk({0, 128})}, gpu)) ==
          "requests 4, lanes 4, sectors 4, L1 0, L2 1, DRAM 2");
  }

  TEST_CASE("a store fills both caches, and the next launch finds L1 cold and L2 warm") {
    Script script = script_of({{step(Action::store_float, 0, 4), step(Action::load_float, 0, 4)}});
    script.launches.push_back({32, {{step(Action::load_float, 0, 4)}}});
    const Counts counts = agreed_counts(script);
    CHECK(spell(counts.totals) == "requests 2, lanes 64, sectors 8, L1 4, L2 4, DRAM 0");
    CHECK(spell(counts.stores) == "requests 1, lanes 32, sectors 4");
  }

  TEST_CASE("an uncached load misses L1 and leaves it empty, and an atomic fills only L2") {
    const Step uncached = step(Action::load_uncached, 0, 4);
    CHECK(totals_of(script_of({{uncached, uncached, step(Action::load_float, 0, 4), uncached}})) ==
          "requests 4, lanes 128, sectors 16, L1 0, L2 12, DRAM 4");
    const Counts counts =
        agreed_counts(script_of({{step(Action::atomic, 0, 4), step(Action::load_float, 0, 4)}}));
    CHECK(spell(counts.totals) == "requests 1, lanes 32, sectors 4, L1 0, L2 4, DRAM 0");
    CHECK(spell(counts.atomics) == "requests 1, lanes 32, sectors 4");
  }

  TEST_CASE(
      "a fetch of 64 bytes brings a later load's sector, but a dense cold read still misses") {
    ScriptGpu gpu;
    gpu.l2_fetch_bytes = 64;
    CHECK(totals_of(script_of({walk({0, 1, 2})}, gpu)) ==
          "requests 3, lanes 3, sectors 3, L1 0, L2 1, DRAM 4");
    CHECK(totals_of(script_of({{step(Action::load_float, 0, 4)}}, gpu)) ==
          "requests 1, lanes 32, sectors 4, L1 0, L2 0, DRAM 4");
  }

  TEST_CASE("the requests of one struct are issued together, whatever other warps do") {
    ScriptGpu gpu;
    gpu.l1_ways = 1;
    gpu.resident_blocks = 2;
    CHECK(totals_of(script_of(
              {{step(Action::load_float3, 0, 0)}, {step(Action::load_float3, 128, 0)}}, gpu)) ==
          "requests 6, lanes 192, sectors 6, L1 4, L2 0, DRAM 2");
  }

  TEST_CASE("pixels count their own requests, their warp's, and each sector that they touch") {
    const Counts counts =
        agreed_counts(script_of({{step(Action::bind_pixel, 0, 1), step(Action::load_float, 0, 4),
                                  step(Action::load_float, 0, 4, 0xff)}}));
    const auto at = [&](int x) {
      const auto& maps = counts.allocations.at(0).pixels;
      return dvrprof::PixelMap{counts.pixels.requests[x], counts.pixels.active_lanes[x],
                               counts.pixels.warp_requests[x], maps.sectors[x], maps.l1_hits[x]};
    };
    CHECK(at(7) == dvrprof::PixelMap{2, 32 + 8, 2, 2, 1});
    CHECK(at(8) == dvrprof::PixelMap{1, 32, 2, 1, 0});
  }

  TEST_CASE("lanes that share a pixel count a request and a sector once, until they move on") {
    const Counts counts = agreed_counts(
        script_of({{step(Action::bind_pixel, 3, 0), step(Action::load_float, 0, 4),
                    step(Action::bind_pixel, 5, 0, 1), step(Action::load_float, 0, 4, 1)}}));
    CHECK(counts.pixels.requests[3] == 1);
    CHECK(counts.pixels.active_lanes[3] == 32);
    CHECK(counts.pixels.warp_requests[3] == 2);
    CHECK(counts.allocations.at(0).pixels.sectors[3] == 4);
    CHECK(counts.pixels.warp_requests[5] == 1);
  }

  TEST_CASE("each miss has its cause, and each eviction its evictor") {
    Script script = script_of({walk({0, 1, 4, 8, 12, 16, 0, 2, 1, 4})});
    script.tags = {{"a", 0, 128}, {"b", 128, 512}};
    // Line 4 evicts line 0, which comes back and evicts line 1. Sector 2 is new; sector 1 was lost.
    const Counts counts = agreed_counts(script);
    const dvrprof::AllocationReport& a = counts.allocations.at(0);
    CHECK(spell(a.l1_misses) == "first 1, sector 2, evicted 2, bypassed 0, unknown 0");
    CHECK(a.evicted_by == std::map<std::string, std::uint64_t>{{"b", 2}});
    CHECK(counts.allocations.at(1).evicted_by == std::map<std::string, std::uint64_t>{{"a", 1}});
    CHECK(a.l1_hits_by_ways.at(3) == 0);
    CHECK(a.l1_hits_by_ways.at(4) == 2);

    dvrprof::Options options = quick_options();
    options.history_bytes = 0;
    const Counts forgetful = Stage(script).perform(options);
    CHECK(spell(forgetful.l1_misses) == "first 0, sector 0, evicted 0, bypassed 0, unknown 10");
    CHECK(contains(forgetful.warnings.at(0), "history_bytes"));
  }

  TEST_CASE("all simulators lose the history of evictions at the same size") {
    // Each line after the first four evicts one. The victims lie 512 bytes apart, so each needs an
    // entry of its own, of 60 bytes.
    for (const int victims : {1, 2, 64, 65, 300}) {
      std::vector<Step> steps;
      for (int i = 0; i < victims + 4; ++i) steps.push_back(walk({16 * i})[0]);
      steps.push_back(walk({16 * (victims + 3)})[0]);
      Script script = script_of({steps});
      script.launches.push_back(script.launches[0]);  // each launch has the limit to itself
      dvrprof::Options options = quick_options();
      options.window_requests = victims == 65 ? 20 : 1 << 20;
      options.history_bytes = 60ULL * victims;
      CHECK(agreed_counts(script, options).l1_misses.unknown == 0);
      --options.history_bytes;
      for (const std::string& simulator : simulators) {
        CAPTURE(simulator);
        options.simulator =
            simulator == "cuda" ? dvrprof::Simulator::cuda : dvrprof::Simulator::cpu;
        CHECK(Stage(script).perform(options).l1_misses.unknown == 2 * (victims + 4));
      }
    }
  }

  TEST_CASE("lanes use their own bytes of a sector, and pixels divide its traffic") {
    const Counts counts =
        agreed_counts(script_of({{step(Action::bind_pixel, 0, 1), step(Action::load_float, 0, 8, 7),
                                  step(Action::load_float3, 128, 0, 3)}}));
    CHECK(counts.totals.used_bytes == 3 * 4 + 3 * 4);
    CHECK(counts.totals.split_requests == 2);
    const auto& maps = counts.allocations.at(0).pixels;
    CHECK(dvrprof::PixelMap{maps.used_bytes[0], maps.used_bytes[2]} == dvrprof::PixelMap{24, 12});
    // Three lanes share one sector and two another. Fractions go on to the next pixel.
    CHECK(dvrprof::PixelMap{maps.dram_bytes[0], maps.dram_bytes[1], maps.dram_bytes[2]} ==
          dvrprof::PixelMap{11 + 16, 10 + 16, 11});
  }

  TEST_CASE("two tags in one sector share it in the cache") {
    Script script = script_of({{step(Action::load_float, 0, 0), step(Action::load_float, 16, 0),
                                step(Action::load_float, 24, 0)}});
    script.tags = {{"second", 16, 8}, {"first", 0, 16}};
    const Counts counts = agreed_counts(script);
    REQUIRE(counts.allocations.size() == 3);
    CHECK(counts.allocations[0].totals.l1_hits == 1);
    CHECK(counts.allocations[1].totals.dram_sectors == 1);
    CHECK(counts.allocations[2].name == "untagged");
    CHECK(counts.allocations[2].totals.l1_hits == 1);
  }
}

TEST_SUITE("random traces") {
  TEST_CASE("all simulators agree with the reference, whatever the ring, window and thread count") {
    std::uint64_t l2_hits = 0;
    for (int seed = 0; seed < repetitions(50); ++seed) {
      CAPTURE(seed);
      dvrprof::Options options = quick_options();
      options.window_requests = std::array{1 << 20, 300, 37, 1000, 1 << 20}[seed % 5];
      if (seed % 20 == 2) options.window_requests = 1;
      options.ring_bytes = std::array{4 << 20, 64 << 10, 4 << 20, 1}[seed % 4];
      options.threads = 1 + seed % 3;
      dvrprof::detail::allow_avx2 = seed % 2 == 0;
      if (seed % 7 == 3) options.memory_bytes = 5000;
      l2_hits += agreed_counts(random_script(seed), options).totals.l2_hits;
    }
    dvrprof::detail::allow_avx2 = true;
    CHECK(l2_hits > 1000);
  }

  TEST_CASE("one hot set is exact at every depth, also where few lines keep it busy for long") {
    std::mt19937 random(7);
    // The depth of L1 is four times its ways, and a GPU's lane holds more than one way beyond 32.
    for (const unsigned ways : {1, 4, 8, 9, 33, 64}) {
      CAPTURE(ways);
      std::vector<Step> steps;
      for (int phase = 0; phase < 6; ++phase) {
        const unsigned lines = phase % 2 == 0 ? 5 * ways + 1 : 1 + random() % 3;
        for (int i = 0; i < 8; ++i) {
          steps.push_back(step(i % 4 == 3 ? Action::store_float : Action::load_float, 0, 0));
          for (std::int32_t& offset : steps.back().a)
            offset = static_cast<std::int32_t>(32 * (random() % (std::size_t{4} * lines)));
        }
        for (int i = 0; i < 70; ++i) steps.push_back(walk({i % 2 * 4})[0]);
      }
      const Counts counts = agreed_counts(script_of({steps}, {1, 1, 1, ways, 2, 1, ways, 64}));
      CHECK(counts.l1_misses.evicted > 0);
    }
  }

  TEST_CASE("long streams keep their pixels and scopes, over many buffers and pages of the maps") {
    std::mt19937 random(8);
    const auto below = [&](unsigned limit) { return static_cast<int>(random() % limit); };
    std::vector<std::vector<Step>> warps(3);
    for (std::vector<Step>& steps : warps) {
      for (int i = 0; i < 250; ++i) {
        const bool binds = i % 60 < 2;
        Step next{binds ? Action::bind_pixel : static_cast<Action>(below(7)),
                  static_cast<std::uint32_t>(random()) | 1U,
                  i / 50 % 2 == 0,
                  {},
                  {}};
        for (int lane = 0; lane < 32; ++lane) {
          next.a[lane] = binds ? below(5) * 20 : 16 * below(1400);
          next.b[lane] = below(4) * 13;
        }
        steps.push_back(next);
      }
    }
    Script script = script_of(warps, {2, 2, 8, 4, 2, 4, 16});
    script.width = 70;
    script.height = 40;
    script.tags.clear();
    for (std::uint32_t i = 0; i < 20; ++i)
      script.tags.push_back({"tag " + std::to_string(i), 1100 * i, 1000});
    dvrprof::Options options = quick_options();
    CHECK(agreed_counts(script, options).totals.sectors > 3 * 2000);
    options.window_requests = 2000;
    agreed_counts(script, options);
  }

  TEST_CASE("a stream of many pages survives the disk") {
    std::vector<Step> steps = {step(Action::bind_pixel, 0, 1)};
    for (int i = 0; i < 600; ++i)
      steps.push_back(step(Action::load_float3, i * 52 % 9000, 4 * (i % 50)));
    const ScratchFolder folder;
    dvrprof::Options options = quick_options();
    options.ring_bytes = 8 << 10;
    options.memory_bytes = 0;
    options.spill_directory = folder.path();
    options.window_requests = 500;
    const Script script = script_of({steps, steps}, {2, 1, 8, 4, 2, 4, 16});
    agreed_counts(script, options);
    CHECK(Stage(script).perform(options).recording.spilled_bytes > 10000);
    CHECK(folder.entries() == 0);
  }

  TEST_CASE("a trace that finds no room is reported as incomplete, with the remedy") {
    const Stage stage(script_of({std::vector<Step>(400, step(Action::load_float, 0, 64))}));
    dvrprof::Options options = quick_options();
    options.ring_bytes = 8 << 10;
    options.memory_bytes = 0;
    options.spill_bytes = 5000;
    SUBCASE("on the default simulator") {}
    // This one must also find room on the host for what the ring holds.
    SUBCASE("on the CPU") { options.simulator = dvrprof::Simulator::cpu; }
    const Counts counts = stage.perform(options);
    CHECK_FALSE(counts.complete);
    // Besides its sectors, the trace has the two events of the outer scope.
    CHECK(counts.totals.sectors + counts.recording.lost_records >= 400 * 32 + 1);
    CHECK(counts.totals.sectors + counts.recording.lost_records <= 400 * 32 + 2);
    CHECK(contains(counts.warnings.at(0), "records were lost"));
    CHECK(contains(counts.warnings.at(1), "Options::spill_bytes"));
    CHECK(stage.perform().complete);
  }
}
