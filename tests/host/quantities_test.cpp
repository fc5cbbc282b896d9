// What the simulators share: packed amounts and the stack of scopes.
#include <dvrprof/model/rules.hpp>
#include <dvrprof/simulate/host/stream_walker.hpp>
#include <random>

#include "harness/checks.hpp"

using namespace dvrprof::detail;

namespace {

template <Per per>
void check_within_bounds(const Amounts<per>& amounts) {
  for_each_quantity<per, Subset::all>([&](auto facts) {
    const Quantity& entry = quantity(decltype(facts)::id);
    CHECK_MESSAGE(amounts[facts] <= entry.most, entry.name);
  });
}

template <Per per, Subset subset, u32 additions>
void check_full_fields() {
  using Packed = PackedAmounts<per, subset, additions>;
  Amounts<per> most{};
  for_each_quantity<per, subset>(
      [&](auto facts) { most[facts] = quantity(decltype(facts)::id).most; });
  Packed sum = Packed::of(most);
  for (u32& word : sum.words) word *= additions;
  for_each_quantity<per, subset>(
      [&](auto facts) { CHECK(sum.unpack()[facts] == additions * most[facts]); });
}

}  // namespace

TEST_SUITE("quantities") {
  TEST_CASE("no rule gives more than its quantity declares") {
    Record widest = Record::of_sector(0, all_lanes, Record::describe(Kind::load, 1, 32, 4), 32);
    widest.info += 3 * Record::repeat_unit;
    check_within_bounds(count_warp_request(widest));
    check_within_bounds(count_request(widest));
    check_within_bounds(count_sector(widest));
    for (const u8 missing : {0, 15}) {
      for (const L1Result cause :
           {L1Result::first_use, L1Result::other_sector, L1Result::evicted, L1Result::bypassed})
        check_within_bounds(count_miss({{missing, missing}, cause, Kind::load, 1, 0, 0, 15, 0}));
    }
  }

  TEST_CASE("bit fields hold their largest sums without a carry") {
    check_full_fields<Per::request, Subset::totals, 32>();
    check_full_fields<Per::sector, Subset::maps, 1023>();
    check_full_fields<Per::miss, Subset::totals, 32>();
    check_full_fields<Per::miss, Subset::maps, 1023>();
    check_full_fields<Per::miss, Subset::maps, 1>();
  }

  TEST_CASE("a warp's scopes are those of a plain stack for each lane") {
    std::mt19937 random(12);
    LaneScopes scopes;
    std::array<std::vector<u32>, warp_size> stacks;
    for (int step = 0; step < 4000; ++step) {
      const bool enters = random() % 10 < (step / 100 % 2 == 0 ? 6U : 3U);
      const u32 lanes = step % 3 == 0 ? all_lanes : static_cast<u32>(random()) | 1U << step % 32;
      const u32 site = enters ? max_sites - static_cast<u32>(random() % 3) : 0;
      scopes.apply(
          {0, lanes, Record::describe(enters ? Kind::enter_scope : Kind::leave_scope, site)});
      for (u32 lane = 0; lane < warp_size; ++lane) {
        std::vector<u32>& stack = stacks[lane];
        if ((lanes >> lane & 1) != 0 && enters) stack.push_back(site);
        if ((lanes >> lane & 1) != 0 && !enters && !stack.empty()) stack.pop_back();
        const u32 expected = stack.empty() ? 0 : stack[std::min<std::size_t>(stack.size(), 8) - 1];
        REQUIRE(scopes.innermost(all_lanes << lane) == expected);
      }
    }
  }
}
