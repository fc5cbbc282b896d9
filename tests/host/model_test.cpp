// GPU descriptions, occupancy, and the pieces of the replay that need no trace.
#include <dvrprof/model/gpu_json.hpp>
#include <dvrprof/record/cuda/ring.hpp>
#include <dvrprof/simulate/counters.hpp>
#include <numeric>
#include <random>
#include <set>

#include "harness/checks.hpp"
#include "harness/files.hpp"

using namespace dvrprof::detail;
using namespace testing;

namespace {

dvrprof::Gpu gpu_from(const std::string& json) {
  const ScratchFolder folder;
  return find_gpu(folder.write("gpu.json", json));
}

std::pair<u32, u32> blocks_and_l1_kib(const char* gpu, u32 warps, u32 registers, u32 shared_bytes) {
  const Occupancy result = occupancy(find_gpu(gpu), warps, registers, shared_bytes);
  return {result.blocks_per_sm, result.l1_bytes / 1024};
}

}  // namespace

TEST_SUITE("model") {
  TEST_CASE("occupancy and the L1 that is left") {
    using Pair = std::pair<u32, u32>;
    CHECK(blocks_and_l1_kib("h100", 4, 32, 0) == Pair{16, 256 - 32 - 7});
    CHECK(blocks_and_l1_kib("h100", 1, 32, 0) == Pair{32, 217});
    CHECK(blocks_and_l1_kib("h100", 4, 39, 0) ==
          Pair{12, 217});  // 40 registers: 12 warps a scheduler
    CHECK(blocks_and_l1_kib("h100", 8, 32, 48 * 1024) == Pair{4, 256 - 196 - 7});
    CHECK(blocks_and_l1_kib("rtx2080ti", 8, 32, 0) == Pair{4, 57});
    CHECK(blocks_and_l1_kib("v100", 32, 255, 0) == Pair{1, 121});
  }

  TEST_CASE("the carve-out is the one that the driver chose on an H100") {
    struct Case {
      int preferred;
      u32 threads, shared_bytes, carveout_kib, blocks;
    };
    // From Nsight Compute: launch__shared_mem_config_size, and the least of the limits on blocks.
    const Case cases[] = {
        {-1, 256, 0, 32, 8},     {-1, 256, 1024, 32, 8},   {-1, 256, 1100, 64, 8},
        {-1, 256, 8192, 132, 8}, {-1, 256, 16384, 164, 8}, {-1, 64, 3072, 132, 32},
        {-1, 512, 4096, 64, 4},  {0, 64, 0, 32, 32},       {0, 64, 1024, 8, 4},
        {0, 256, 20000, 32, 1},  {3, 64, 1024, 16, 8},     {10, 64, 1024, 64, 32},
        {25, 256, 0, 64, 8},     {25, 256, 1024, 132, 8},  {25, 256, 4096, 100, 8},
        {25, 64, 20000, 64, 3},  {50, 256, 1024, 228, 8},  {50, 256, 4096, 164, 8},
        {50, 64, 20000, 132, 6}, {75, 64, 20000, 196, 9},  {100, 256, 0, 228, 8}};
    for (const Case& one : cases) {
      CAPTURE(&one - cases);
      const Occupancy own =
          occupancy(find_gpu("h100"), one.threads / 32, 16, one.shared_bytes, one.preferred);
      CHECK(own.l1_bytes / 1024 == 256 - 7 - one.carveout_kib);
      CHECK(own.blocks_per_sm == one.blocks);
    }
  }

  TEST_CASE("a file needs three keys, and may set any parameter") {
    const std::string least = R"({"compute_capability": "8.7", "sms": 16, "l2_bytes": 4194304})";
    const dvrprof::Gpu gpu = gpu_from("\xef\xbb\xbf" + least);
    CHECK(gpu.sms == 16);
    CHECK(gpu.max_warps_per_sm == 48);
    const dvrprof::Gpu tuned = gpu_from(
        replaced(least, "}", R"(, "shared_carveout_bytes": 65536, "resident_blocks_per_sm": 3})"));
    CHECK(occupancy(tuned, 4, 32, 0).blocks_per_sm == 3);
    CHECK(occupancy(tuned, 4, 32, 0).l1_bytes == (192 - 64 - 7) * 1024);
    CHECK(gpu_to_json(gpu_from(gpu_to_json(tuned).dump())) == gpu_to_json(tuned));

    CHECK_FAILS_WITH("needs the key \"sms\"", gpu_from(replaced(least, "sms", "cores")));
    CHECK_FAILS_WITH("sms must be a whole number", gpu_from(replaced(least, "16", "-16")));
    CHECK_FAILS_WITH("in quotes", gpu_from(replaced(least, "\"8.7\"", "8.7")));
    CHECK_FAILS_WITH("7.0 or later", gpu_from(replaced(least, "8.7", "6.1")));
    CHECK_FAILS_WITH("unknown GPU parameter \"l1_way\"",
                     gpu_from(replaced(least, "}", R"(, "l1_way": 2})")));
    CHECK_FAILS_WITH("l2_bytes must hold", gpu_from(replaced(least, "4194304", "128")));
    CHECK_FAILS_WITH("gpu.json is not a JSON file", gpu_from(least.substr(0, 20)));
    CHECK_FAILS_WITH(
        "no L1",
        occupancy(gpu_from(replaced(least, "}", R"(, "unified_bytes": 4096})")), 1, 32, 0));
  }

  TEST_CASE("dense lines fill every set evenly, and a stride does not pile up in one") {
    for (const u64 sets : {1, 114, 434, 37 * 41, 12800}) {
      const CacheShape shape = CacheShape::make(1, sets * 4 * 128, 4, 4);
      const u64 first = ((1ULL << 60) + (5ULL << 45)) >> 5;
      std::vector<u32> dense(sets);
      std::set<u32> strided;
      for (u64 line = 0; line < shape.all_lines(); ++line) {
        ++dense.at(shape.set_of(first + 4 * line));
        strided.insert(shape.set_of(first + 4 * line * sets));
      }
      CHECK(dense == std::vector<u32>(sets, 4));
      CHECK(strided.size() > sets * 9 / 10);
      const u64 last_multiple = (1ULL << 39) / sets * sets - sets;
      CHECK(shape.runs_in(last_multiple) == last_multiple / sets);
      CHECK(shape.runs_in(last_multiple - 1) == last_multiple / sets - 1);
    }
  }

  TEST_CASE("launches keep their order when the launch counter wraps") {
    std::vector<Stream> streams;
    for (const u64 launch : {u64{WarpKey::launch_mask} + 2, u64{WarpKey::launch_mask},
                             u64{WarpKey::launch_mask} + 1}) {
      streams.push_back({WarpKey::make(launch, 0, 1, 0), launch});
    }
    streams = index_streams(HostTrace({}), streams);
    CHECK(streams.at(0).bursts + 1 == streams.at(1).bursts);
    CHECK(streams.at(1).bursts + 1 == streams.at(2).bursts);
  }

  TEST_CASE("warps find their cursors at once, up to 32 launches at 4K") {
    struct Frame {
      u32 launches, blocks, block_warps, chunks;
      double at_once;
    };
    constexpr u32 full_hd = 1920 * 1080 / 256, gib = (1U << 30) / chunk_bytes;
    CHECK(cursor_slots_for(max_chunks) >= max_chunks);
    // The last frame's ring has one chunk for each warp, and the quarter that is kept for decoding.
    for (const Frame frame : {Frame{1, full_hd, 8, 2 * gib, 1},
                              {1, 8 * full_hd, 1, 20 * gib, 1},
                              {5, full_hd, 8, 8 * gib, 1},
                              {1000, 64, 4, 8 * gib, 1},
                              {32, 4 * full_hd, 8, 32 * 4 * full_hd * 8 / 3 * 4, 0.99}}) {
      const u32 warps = frame.launches * frame.blocks * frame.block_warps;
      std::vector<bool> taken(cursor_slots_for(frame.chunks));
      u32 longest = 0, at_once = 0;
      for (u32 i = 0; i < warps; ++i) {
        const u32 block = i / frame.block_warps;
        const WarpKey key = WarpKey::make(block / frame.blocks, block % frame.blocks,
                                          frame.block_warps, i % frame.block_warps);
        u32 index = high_word(u64{hash_key(key.bits)} * taken.size()), probe = 1;
        while (taken[index &= taken.size() - 1]) index += probe++;
        taken[index] = true;
        longest = std::max(longest, probe);
        at_once += probe == 1 ? 1 : 0;
      }
      CHECK(longest < 64);
      CHECK(at_once >= frame.at_once * warps);
    }
  }

  TEST_CASE("parts add up to each element, and their rounding errors do not grow with the frame") {
    std::mt19937_64 random(9);
    constexpr u32 parts = 5, page = 64, elements = 300 * page;
    constexpr double total = 3e6;
    // The last part is the largest. Some get far less than 1 in an element.
    std::vector<std::array<u64, parts + 1>> weights(elements);
    std::array<u64, parts + 1> sums{}, before{}, given{};
    for (auto& element : weights) {
      for (u32 i = 0; i < parts; ++i) {
        element[i] = i == parts - 1 ? 1 << 20 : random() % 3 * (random() % (4 << 4 * i));
        element[parts] += element[i];
      }
      for (u32 i = 0; i <= parts; ++i) sums[i] += element[i];
    }
    Scaler whole(total, sums[parts], 0);
    Apportioner in_order(whole, parts, [](u32) { return u64{0}; });
    for (u32 first = 0; first < elements; first += page, in_order = in_order.for_next_page()) {
      Apportioner alone(whole.after(before[parts]), parts, [&](u32 i) { return before[i]; });
      for (u32 at = first; at != first + page; ++at) {
        const auto weight_of = [&](u32 i) { return weights[at][i]; };
        std::array<u64, parts> amounts{}, again{};
        in_order.divide(weight_of(parts), weight_of, [&](u32 i, u64 own) { amounts[i] = own; });
        alone.divide(weight_of(parts), weight_of, [&](u32 i, u64 own) { again[i] = own; });
        REQUIRE(amounts == again);
        REQUIRE(std::accumulate(amounts.begin(), amounts.end(), u64{0}) ==
                whole.take(weight_of(parts)));
        for (u32 i = 0; i < parts; ++i) given[i] += amounts[i];
        for (u32 i = 0; i <= parts; ++i) before[i] += weight_of(i);
      }
    }
    for (u32 i = 0; i < parts; ++i) {
      const double exact = total * double(sums[i]) / double(sums[parts]);
      CHECK(std::abs(double(given[i]) - exact) <= (i == parts - 1 ? parts / 2.0 : 0.5));
    }
  }

  TEST_CASE("windows keep to their budget and cover every burst once") {
    u64 most_bursts = 2000, most_windows = 300;
    SUBCASE("if all are accepted") {}
    SUBCASE("if large ones are refused") { most_bursts = 500, most_windows = 1200; }
    std::vector<Stream> streams;
    for (u32 block = 0; block < 3000; ++block)
      streams.push_back({WarpKey::make(0, block, 1, 0), block % 97 == 0 ? 5000 : block % 7});
    const OrderedLaunch launch =
        order_launches(Trace({}), streams, make_gpu("small", "7.5", 3, mib), {}).at(0);
    WindowCutter cutter(launch, 2000, 1 << 16);
    std::vector<u64> issued(streams.size());
    u64 windows = 0;
    const auto accept = [&](const Window& window) {
      return most_bursts == 2000 || window.bursts <= most_bursts;
    };
    while (const Window* window = cutter.next(accept)) {
      ++windows;
      CHECK(window->bursts <= most_bursts);
      CHECK(window->end <= launch.rounds + 1);
      for (const Segment& segment : window->segments) {
        CHECK(segment.first_burst == issued[segment.warp]);
        issued[segment.warp] += segment.bursts;
      }
    }
    for (std::size_t i = 0; i < streams.size(); ++i) CHECK(issued[i] == streams[i].bursts);
    CHECK(windows < most_windows);
  }
}
