// Records on the host: packed, paged and spilled.
#include <dvrprof/decode/host_warp.hpp>
#include <dvrprof/trace/stream_io.hpp>
#include <map>
#include <random>
#include <set>

#include "harness/checks.hpp"
#include "harness/files.hpp"

using namespace dvrprof::detail;

namespace {

bool are_equal(const std::vector<Record>& a, const std::vector<Record>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](const Record& x, const Record& y) {
    return x.payload == y.payload && x.lanes == y.lanes && x.info == y.info;
  });
}

}  // namespace

TEST_SUITE("trace") {
  TEST_CASE("a tile comes back from its key, which is not 0 and leaves the top bit free") {
    using dvrprof::detail::Tile;
    constexpr unsigned side = 0xffff;  // so that the pixels of its lower half have the top bit
    std::vector<Tile> tiles = {{0, 0, 1, 1}, {0, 0, side, side}, {side - 1, side - 1, 1, 1}};
    std::mt19937 random(1);
    const auto below = [&](unsigned limit) { return static_cast<unsigned>(random() % limit); };
    for (int i = 0; i < 200; ++i) {
      const unsigned x = below(side), y = below(side);
      tiles.push_back({x, y, 1 + below(side - x), 1 + below(side - y)});
    }
    for (const Tile& tile : tiles) {
      const auto key = tile.key({side, side});
      CHECK(key != 0);
      CHECK((key >> 63) == 0);
      const Tile back = Tile::from_key(key, {side, side});
      CHECK(std::tie(back.x, back.y, back.width, back.height) ==
            std::tie(tile.x, tile.y, tile.width, tile.height));
    }
  }

  TEST_CASE("any records come back exactly, cut at the bursts asked for") {
    std::mt19937_64 random(4);
    std::vector<Record> records;
    Record record{};
    while (records.size() < 20000) {
      const auto kind = static_cast<Kind>(random() % 11);
      const auto site = static_cast<u32>(random() % 3 * max_sites / 2);
      const u64 count = is_access(kind) ? 1 + random() % 128 : 1;
      for (u64 i = 0; i < count; ++i) {
        record.payload ^= random() >> random() % 64;  // steps of every length, up and down
        if (random() % 2 == 0) record.lanes = static_cast<u32>(random() % 4 << 30);
        record.info = Record::describe(kind, site, 32, 4) +
                      static_cast<u32>(random() % 4) * Record::repeat_unit +
                      static_cast<u32>(random() % 2 * 31) * Record::used_unit +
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
      trace.append(WarpKey{1}, std::vector<Record>(std::exchange(from, to), to));
    }
    CHECK(trace.spilled_bytes() > 0);

    const HostStream& stream = trace.streams().at(1);
    StreamReader reader(trace, stream);
    std::vector<Record> read;
    for (u64 done = 0; done < stream.bursts;) {
      const u64 wanted = std::min<u64>(random() % 40, stream.bursts - done);
      const auto before = static_cast<std::ptrdiff_t>(read.size());
      reader.append_to(read, wanted);
      done += wanted;
      CHECK(std::count_if(read.begin() + before, read.end(),
                          [](const Record& r) { return r.starts_burst(); }) == wanted);
      CHECK((read.size() == records.size() || records[read.size()].starts_burst()));
    }
    CHECK(are_equal(read, records));
  }

  TEST_CASE("coalescing gives the sectors, lanes and bytes that a list of every byte has") {
    std::mt19937 random(5);
    for (int trial = 0; trial < 2000; ++trial) {
      const Access access{Kind::load, 1, 1U << random() % 5, static_cast<u32>(1 + random() % 4)};
      const u64 span = 1 + random() % 100;
      HostAddresses addresses;
      using Use = std::pair<u32, std::set<u64>>;  // lanes, and bytes
      std::map<std::pair<u32, u64>, Use> uses;    // by request and sector
      u64 element = 0;
      for (u32 lane = 0; lane < warp_size; ++lane) {
        if (lane != 31 && random() % 4 < trial % 4U) continue;
        // A third ascend, now and then with one address twice.
        element = trial % 3 == 0 ? element + (random() % 64 + 15) / 16 : random() % span;
        const u64 address = (u64{1} << 40) + element * access.width;
        addresses.add(address, 1U << lane);
        for (u32 byte = 0; byte < access.parts * access.width; ++byte) {
          Use& use = uses[{byte / access.width, (address + byte) / sector_bytes}];
          use.first |= 1U << lane;
          use.second.insert(address + byte);
        }
      }
      std::multiset<std::array<u64, 3>> expected, found;
      for (const auto& [key, use] : uses)
        expected.insert({key.second, use.first, use.second.size()});
      std::vector<Record> records;
      RecordList list{records};
      write_access(list, access, addresses);
      for (const Record& record : records) {
        REQUIRE(record.starts_burst() == (&record == records.data()));
        for (u32 request = 0; request <= record.repeats(); ++request)
          found.insert({record.payload / sector_bytes, record.lanes, record.used_bytes()});
      }
      REQUIRE(found == expected);
    }
  }

  TEST_CASE("with no room on disk, the starts of streams use the reserve, and then are cut") {
    dvrprof::Options options;
    options.memory_bytes = options.spill_bytes = 0;
    const std::vector<Record> records(10, {64, 1, Record::describe(Kind::pixel, 0)});
    const PageDraft draft(records.data(), records.size());
    HostTrace trace(options, 2 * draft.bytes());
    const auto read_back = [&](u64 key) {
      std::vector<Record> read;
      StreamReader(trace, trace.streams().at(key)).append_to(read, 1);
      CHECK(read.size() == trace.streams().at(key).records);
      return read;
    };
    trace.append(WarpKey{1}, records);
    CHECK(trace.lost_records() == 10);
    trace.prepend(WarpKey{1}, {trace.store(draft)});
    CHECK(are_equal(read_back(1), records));

    // The second page is lost, and the third would follow a gap.
    const Page kept = trace.store(draft);
    trace.prepend(WarpKey{2}, {kept});
    trace.prepend(WarpKey{2}, {kept, trace.store(draft)});
    CHECK(are_equal(read_back(2), records));
    CHECK(trace.lost_records() == 30);
    CHECK(trace.spilled_bytes() == 0);
    CHECK(testing::contains(trace.cause_of_loss(), "Options::spill_bytes"));
  }

  TEST_CASE("the spill file has offsets beyond 2^32") {
    const testing::ScratchFolder folder;
    SpillFile file(folder.path(), 1ULL << 40);
    file.claim(1ULL << 32);  // a hole, which takes no room
    const u64 offset = file.append("far", 3);
    std::string back(3, ' ');
    file.read(back.data(), 3, offset);
    CHECK(offset == 1ULL << 32);
    CHECK(back == "far");
  }
}
