// Records on the host: packed, paged and spilled.
#include <dvrprof/trace/host_trace.hpp>
#include <random>

#include "harness/checks.hpp"
#include "harness/files.hpp"

using namespace dvrprof::detail;

TEST_SUITE("trace") {
  TEST_CASE("any records come back exactly, cut at the bursts asked for") {
    std::mt19937_64 random(4);
    std::vector<Record> records;
    Record record{};
    while (records.size() < 20000) {
      const auto kind = static_cast<Kind>(random() % 9);
      const auto site = static_cast<u32>(random() % 3 * max_sites / 2);
      const u64 count = is_access(kind) ? 1 + random() % 128 : 1;
      for (u64 i = 0; i < count; ++i) {
        record.payload ^= random() >> random() % 64;  // steps of every length, up and down
        if (random() % 2 == 0) record.lanes = static_cast<u32>(random() % 4 << 30);
        record.info = Record::describe(kind, site, 32, 4) +
                      static_cast<u32>(random() % 4) * Record::repeat_unit +
                      (i == 0 && is_access(kind) ? Record::first_flag : 0);
        records.push_back(record);
      }
    }

    const testing::ScratchFolder folder;
    dvrprof::Options options;
    options.memory_bytes = 50000;
    options.spill_directory = folder.path();
    HostTrace trace(options);
    for (auto from = records.begin(); from != records.end();) {
      const auto to =
          from + std::min<std::ptrdiff_t>(static_cast<int>(random() % 500), records.end() - from);
      trace.append(WarpKey{1}, {std::exchange(from, to), to});
    }
    CHECK(trace.spilled_bytes() > 0);

    const HostStream& stream = trace.streams().at(1);
    StreamReader reader(trace, stream);
    std::vector<Record> read;
    for (u64 done = 0; done < stream.bursts;) {
      const u64 wanted = std::min<u64>(random() % 40, stream.bursts - done);
      const auto before = static_cast<std::ptrdiff_t>(read.size());
      reader.read(wanted, read);
      done += wanted;
      CHECK(std::count_if(read.begin() + before, read.end(),
                          [](const Record& r) { return r.starts_burst(); }) == wanted);
      CHECK((read.size() == records.size() || records[read.size()].starts_burst()));
    }
    CHECK(std::equal(read.begin(), read.end(), records.begin(), records.end(),
                     [](const Record& a, const Record& b) {
                       return a.payload == b.payload && a.lanes == b.lanes && a.info == b.info;
                     }));
  }
}
