// Counts beyond 2^32, through the CPU simulator and the JSON.
#include <dvrprof/read_report.hpp>
#include <dvrprof/trace/stream_io.hpp>

#include "dvrprof/session/analyse.hpp"
#include "harness/checks.hpp"
#include "harness/files.hpp"
#include "tools/readers/open_trace.hpp"

TEST_SUITE("large counts") {
  TEST_CASE("one pixel's lanes and bytes pass 2^32") {
    using namespace dvrprof::detail;
    constexpr u64 warps = 1024, bursts = 33000;
    tools::CapturedFrame frame;
    const Record bind{pack_pixel(0, 0), all_lanes, Record::describe(Kind::pixel, 0)};
    const Record load{4096, all_lanes,
                      Record::describe(Kind::load, 0, 32, 4) + Record::first_flag +
                          3 * Record::repeat_unit + 31 * Record::used_unit};
    PageDraft draft(&bind, 1);
    for (u64 i = 0; i < bursts; ++i) draft.write(&load, 1);
    const Page page = frame.trace.host.store(draft);
    for (u32 block = 0; block < warps; ++block)
      frame.trace.host.prepend(WarpKey::make(0, block, 1, 0), {page});

    const testing::ScratchFolder folder;
    analyse(frame).write_json(folder / "report.json");
    const dvrprof::Report report = dvrprof::read_report(folder / "report.json");
    constexpr u64 lanes = warps * bursts * 4 * 32;
    static_assert(lanes > 1ULL << 32);
    CHECK(report.totals.active_lanes == lanes);
    CHECK(report.pixels.active_lanes[0] == lanes);
    CHECK(report.allocations.at(0).pixels.used_bytes[0] == lanes);
    CHECK(report.totals.l1_hits == lanes / 32 - 132);
  }
}
