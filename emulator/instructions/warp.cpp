// Warp collectives (shfl, vote, match, redux, elect), barriers and nanosleep. A collective reads
// the other lanes' operands from w.exchange.
#include <algorithm>

#include "emulator/instructions/lanewise.hpp"

namespace emulator {
namespace {

enum ShuffleMode { shuffle_up, shuffle_down, shuffle_butterfly, shuffle_index };

template <ShuffleMode Mode>
void shuffle(Warp& w, const Instruction& in, u32 mask) {
  const u32 *values = static_cast<const u32*>(w.exchange.values), *b = w.cells<u32>(in.src(1)),
            *c = w.cells<u32>(in.src(2));
  const u32 present = w.exchange.lanes;
  alignas(64) u32 results[warp_size];
  alignas(64) s32 sources[warp_size];
  u32 in_range = 0;
  for (s32 lane = 0; lane < warp_size; lane++) {
    s32 step = s32(b[lane] & 31), segment = s32(c[lane] >> 8 & 31),
        bound = (lane & segment) | (s32(c[lane] & 31) & ~segment);
    s32 source = Mode == shuffle_up          ? lane - step
                 : Mode == shuffle_down      ? lane + step
                 : Mode == shuffle_butterfly ? lane ^ step
                                             : (lane & segment) | (step & ~segment);
    bool valid = Mode == shuffle_up ? source >= bound : source <= bound;
    sources[lane] = valid ? source : lane;
    in_range |= lane_bit[lane] & -u32(valid);
  }
  for (int lane = 0; lane < warp_size; lane++) results[lane] = values[sources[lane]];
  if (present != all_lanes)  // reading a lane that does not take part is undefined
    for (int lane = 0; lane < warp_size; lane++)
      if (!(present >> sources[lane] & 1)) results[lane] = poison * 0x01010101u;
  w.commit(in.op[0], results, mask);
  if (in.dsts == 2) w.set_predicate(in.op[1], in_range, mask);
}

void ballot(Warp& w, const Instruction& in, u32 mask) {
  const u32 votes = w.exchange.votes & w.exchange.lanes, *members = w.exchange.members;
  alignas(64) u32 results[warp_size];
  for (int lane = 0; lane < warp_size; lane++) results[lane] = votes & members[lane];
  w.commit(in.op[0], results, mask);
}

// Splits `mask` by member mask, and calls f(participating members, lanes of `mask`) for each group.
template <class F>
void for_groups(const Warp& w, u32 mask, F f) {
  while (mask) {
    u32 members = w.exchange.members[first_lane(mask)], lanes = 0;
    for (int lane = 0; lane < warp_size; lane++)
      lanes |= lane_bit[lane] & -u32(w.exchange.members[lane] == members);
    f(members & w.exchange.lanes, lanes & mask);
    mask &= ~lanes;
  }
}

void vote(Warp& w, const Instruction& in, u32 mask) {
  for_groups(w, mask, [&](u32 members, u32 lanes) {
    bool all = (w.exchange.votes & members) == members, any = w.exchange.votes & members;
    w.set_predicate(in.op[0], -u32(in.mode == 0 ? all : in.mode == 1 ? any : all || !any), lanes);
  });
}

// match.any.sync, or match.all.sync if in.mode is nonzero.
template <class T>
void match(Warp& w, const Instruction& in, u32 mask) {
  const T* values = static_cast<const T*>(w.exchange.values);
  alignas(64) u32 results[warp_size] = {};
  u32 unanimous = 0;
  for_lanes(mask, [&](int lane) {
    u32 members = w.exchange.members[lane] & w.exchange.lanes, equal = 0;
    for (int other = 0; other < warp_size; other++)
      equal |= lane_bit[other] & -u32(values[other] == values[lane]);
    equal &= members;
    results[lane] = in.mode && equal != members ? 0 : equal;
    unanimous |= u32(equal == members) << lane;
  });
  w.commit(in.op[0], results, mask);
  if (in.dsts == 2) w.set_predicate(in.op[1], unanimous, mask);
}

void reduce(Warp& w, const Instruction& in, u32 mask) {
  const u32* values = static_cast<const u32*>(w.exchange.values);
  alignas(64) u32 results[warp_size] = {};
  for_groups(w, mask, [&](u32 members, u32 lanes) {
    s64 total = s64(in.type.extend(values[first_lane(members)]));
    for_lanes(members & (members - 1), [&](int lane) {
      s64 value = s64(in.type.extend(values[lane]));
      s64 options[] = {total + value, std::min(total, value), std::max(total, value),
                       total & value, total | value,          total ^ value};
      total = options[in.mode];
    });
    for_lanes(lanes, [&](int lane) { results[lane] = total; });
  });
  w.commit(in.op[0], results, mask);
}

void elect(Warp& w, const Instruction& in, u32 mask) {
  for_groups(w, mask, [&](u32 members, u32 lanes) {
    for_lanes(lanes, [&](int lane) { w.write(in.op[0], lane, first_lane(members)); });
    w.set_predicate(in.op[1], members & -members, lanes);
  });
}

// Decodes a *.sync instruction: destination `d` or `d|p`, then `sources`, with the member mask
// last.
void collective(Decoder& d, Handler run, Type result, std::initializer_list<Type> sources) {
  d.need({"sync"});
  require(d.args.size() == sources.size() + 1);
  d.dst(d.arg(0).item(0), result);
  if (d.arg(0).length() == 2) d.dst(d.arg(0).item(1), pred_type);
  size_t i = 1;
  for (Type type : sources) d.src(d.arg(i++), type);
  d.in.flow = Flow::collective;
  d.in.run = run;
}

void decode_barrier(Decoder& d) {
  Instruction& in = d.in;
  if (d.take("warp")) {
    d.need({"sync"});
    d.src(d.arg(0), u32_type);
    in.flow = Flow::collective, in.run = no_op;
    return;
  }
  d.ignore({"cta", "aligned"});
  in.mode = d.need({"sync", "arrive", "red"});
  bool reduces = BarrierMode(in.mode) == BarrierMode::popc;
  if (reduces) {
    in.mode += d.need({"popc", "and", "or"});
    d.dst(d.arg(0), d.take_type());
  }
  d.src(d.arg(reduces), u32_type);
  d.args.size() == 2u + 2 * reduces ? d.src(d.arg(1 + reduces), u32_type) : d.src(0, u32_type);
  reduces ? d.src(d.args.back(), pred_type) : d.src(0, pred_type);
  in.flow = Flow::barrier;
}

}  // namespace

bool decode_warp(Decoder& d) {
  Instruction& in = d.in;
  std::string_view name = d.name;
  if (name == "shfl") {
    static constexpr Handler modes[] = {shuffle<shuffle_up>, shuffle<shuffle_down>,
                                        shuffle<shuffle_butterfly>, shuffle<shuffle_index>};
    collective(d, modes[d.need({"up", "down", "bfly", "idx"})], d.take_type(),
               {u32_type, u32_type, u32_type, u32_type});
  } else if (name == "vote") {
    in.mode = d.need({"all", "any", "uni", "ballot"});
    collective(d, in.mode == 3 ? ballot : vote, d.take_type(), {pred_type, u32_type});
  } else if (name == "match") {
    in.mode = d.need({"any", "all"});
    Type t = d.take_type();
    collective(d, t.bytes == 8 ? match<u64> : match<u32>, u32_type, {t, u32_type});
  } else if (name == "redux") {
    in.mode = d.need({"add", "min", "max", "and", "or", "xor"});
    in.type = d.take_type();
    require(in.type.is_integer());
    collective(d, reduce, u32_type, {u32_type, u32_type});
  } else if (name == "elect") {
    collective(d, elect, u32_type, {u32_type});
    require(in.dsts == 2);
  } else if (name == "activemask") {
    d.operands(d.take_type(), {});
    in.run = [](Warp& w, const Instruction& in, u32 mask) {
      for_lanes(mask, [&](int lane) { w.cells<u32>(in.op[0])[lane] = mask; });
    };
  } else if (name == "bar" || name == "barrier") {
    decode_barrier(d);
  } else if (name == "nanosleep") {
    d.src(d.arg(0), d.take_type());
    in.run = [](Warp& w, const Instruction& in, u32 mask) {
      if (WarpObserver* const observer = w.observer(); observer != nullptr && mask != 0)
        observer->sleep(w.cells<u32>(in.op[0])[std::countr_zero(mask)]);
      w.sleep();
    };
  } else if (name == "griddepcontrol" || name == "pmevent") {
    // Nothing to do: a launch starts only after its dependencies finish, and there are no counters.
    d.modifiers.clear();
    in.run = no_op;
  } else {
    return false;
  }
  return true;
}

}  // namespace emulator
