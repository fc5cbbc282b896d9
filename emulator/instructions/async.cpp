// cp.async, cp.async.bulk and mbarrier. Copies complete as soon as they are issued.
#include <algorithm>

#include "emulator/instructions/access.hpp"
#include "emulator/instructions/lanewise.hpp"

namespace emulator {
namespace {

struct MBarrier {
  u64 phase : 1, expected : 20, pending : 20;
  s64 transactions : 23;
};
static_assert(sizeof(MBarrier) == 8);

MBarrier& barrier_at(Warp& w, int lane, u64 address, Space space) {
  return *reinterpret_cast<MBarrier*>(resolve_one(w, lane, address, space, Access::atomic, 8, 8));
}

void update(Warp& w, MBarrier& barrier, u32 arrivals, s64 transactions) {
  barrier.pending -= arrivals;
  barrier.transactions += transactions;
  if (!barrier.pending && !barrier.transactions)
    barrier.phase ^= 1, barrier.pending = barrier.expected;
  w.note_change();
}

enum Operation : u8 {
  mbarrier_init,
  mbarrier_invalidate,
  mbarrier_arrive,
  mbarrier_arrive_drop,
  mbarrier_test_wait,
  mbarrier_try_wait,
  mbarrier_expect,
  mbarrier_complete,
  mbarrier_arrive_expect
};

void mbarrier(Warp& w, const Instruction& in, u32 mask) {
  for_lanes(mask, [&](int lane) {
    MBarrier& barrier = barrier_at(w, lane, w.read(in.src(0), lane) + in.offset, in.space);
    u64 value = w.read(in.src(1), lane), result = barrier.phase;
    switch (in.mode) {
      case mbarrier_init:
        barrier = {0, value, value, 0};
        break;
      case mbarrier_invalidate:
        std::memset(&barrier, poison, sizeof barrier);
        break;
      case mbarrier_arrive_drop:
        barrier.expected -= value;
        [[fallthrough]];
      case mbarrier_arrive:
        update(w, barrier, value, 0);
        break;
      case mbarrier_arrive_expect:
        update(w, barrier, 1, s64(value));
        break;
      case mbarrier_expect:
        update(w, barrier, 0, s64(value));
        break;
      case mbarrier_complete:
        update(w, barrier, 0, -s64(value));
        break;
      default:
        result = barrier.phase != (value & 1);
        if (!result && lane == first_lane(mask)) w.note_poll(reinterpret_cast<u64>(&barrier), true);
    }
    if (in.dsts) w.write(in.op[0], lane, result);
  });
}

void decode_mbarrier(Decoder& d) {
  Instruction& in = d.in;
  in.space = d.take_space();
  d.ignore({"b64", "release", "acquire", "relaxed", "cta", "cluster", "noComplete", "parity"});
  in.mode = d.need({"init", "inval", "arrive", "arrive_drop", "test_wait", "try_wait", "expect_tx",
                    "complete_tx"});
  size_t next = 0;
  if (in.mode >= mbarrier_arrive && in.mode <= mbarrier_try_wait)
    d.dst(d.arg(next++), in.mode >= mbarrier_test_wait ? pred_type : u64_type);
  if (in.mode == mbarrier_arrive && d.take("expect_tx")) in.mode = mbarrier_arrive_expect;
  d.address(d.arg(next++));
  next < d.args.size() ? d.any_width(d.arg(next), u32_type, false) : d.src(1, u32_type);
  in.run = mbarrier;
}

// cp.async of in.vector bytes. Operands: destination, source, the destination's offset, and either
// the bytes to read or a predicate that ignores the source. Bytes that are not read become zero.
void copy_small(Warp& w, const Instruction& in, u32 mask) {
  u32 reading = 0, partial = 0, sizes[warp_size];
  for_lanes(mask, [&](int lane) {
    u64 value = w.read(in.op[3], lane);
    sizes[lane] = in.op[3].cell ? std::min<u64>(value, in.vector) : value ? 0 : in.vector;
    (sizes[lane] == in.vector ? reading : partial) |= 1u << lane;
  });
  Resolved to, from;
  resolve(w, in, in.op[0], s64(w.read(in.op[2], 0)), Space::shared, Access::store, in.vector, mask,
          to);
  if (reading)
    resolve(w, in, in.op[1], in.offset, Space::global, Access::load, in.vector, reading, from);
  for_lanes(mask, [&](int lane) {
    std::memset(to.pointers[lane], 0, in.vector);
    if (!sizes[lane]) return;
    if (partial >> lane & 1)
      from.pointers[lane] = resolve_one(w, lane, w.read(in.op[1], lane) + in.offset, Space::global,
                                        Access::load, sizes[lane], in.vector);
    std::memcpy(to.pointers[lane], from.pointers[lane], sizes[lane]);
  });
  w.note_change();
}

// cp.async.bulk. Operands: destination, source, the destination's offset, size in bytes and, for a
// copy into shared memory, the mbarrier's address and offset.
void copy_bulk(Warp& w, const Instruction& in, u32 mask) {
  bool into_shared = in.count > 4;
  for_lanes(mask, [&](int lane) {
    u64 to = w.read(in.op[0], lane) + w.read(in.op[2], lane),
        from = w.read(in.op[1], lane) + in.offset, size = w.read(in.op[3], lane);
    if (size % 16) w.fault(lane, "the size of a bulk copy is not a multiple of 16");
    if (size) {
      std::memcpy(resolve_one(w, lane, to, into_shared ? Space::shared : Space::global,
                              Access::store, size, 16),
                  resolve_one(w, lane, from, into_shared ? Space::global : Space::shared,
                              Access::load, size, 16),
                  size);
      u64 addresses[warp_size];
      addresses[lane] = into_shared ? from : to;
      record_access(w, in, into_shared ? Access::load : Access::store, size, 1u << lane, addresses);
    }
    if (into_shared)
      update(w, barrier_at(w, lane, w.read(in.op[4], lane) + w.read(in.op[5], lane), Space::shared),
             0, -s64(size));
  });
  w.note_change();
}

void decode_copy(Decoder& d) {
  Instruction& in = d.in;
  d.need({"async"});
  bool bulk = d.take("bulk");
  if (d.take_one_of({"commit_group", "wait_group", "wait_all", "prefetch"}) >= 0) {
    d.modifiers.clear();
    in.run = no_op;
    return;
  }
  if (d.take("mbarrier")) {  // copies complete at once, so this is an ordinary arrival
    d.need({"arrive"}), d.need({"b64"});
    in.space = d.take_space();
    d.address(d.arg(0));
    d.src(d.take("noinc"), u32_type);
    in.mode = mbarrier_arrive, in.run = mbarrier;
    return;
  }
  Space to = d.take_space(), from = d.take_space();
  require((to == Space::shared && from == Space::global) ||
          (bulk && to == Space::global && from == Space::shared));
  if (d.take("L2::cache_hint") && !d.args.empty()) d.args.pop_back();
  d.ignore_prefix("L2::");
  d.ignore({"ca", "cg", "mbarrier::complete_tx::bytes", "bulk_group"});
  d.address(d.arg(0));
  s64 to_offset = in.offset;
  d.address(d.arg(1));
  s64 from_offset = in.offset;
  d.src(to_offset, u64_type);
  if (bulk) {
    d.src(d.arg(2), u32_type);
    if (to == Space::shared) d.address(d.arg(3)), d.src(in.offset, u64_type);
  } else {
    in.vector = d.arg(2).number.bits;
    const Argument& amount = d.args.back();
    d.src(amount, amount.kind == Argument::is_register && !amount.reg.cell ? pred_type : u32_type);
  }
  in.offset = from_offset;
  in.run = bulk ? copy_bulk : copy_small;
}

}  // namespace

bool decode_async(Decoder& d) {
  if (d.name == "mbarrier")
    decode_mbarrier(d);
  else if (d.name == "cp")
    decode_copy(d);
  else
    return false;
  return true;
}

}  // namespace emulator
