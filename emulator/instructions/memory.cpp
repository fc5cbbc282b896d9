// Loads, stores, atomics and fences. Every access takes effect at once, so ordering and cache hints
// change nothing.
#include <algorithm>
#include <atomic>

#include "emulator/instructions/access.hpp"
#include "emulator/instructions/floats.hpp"
#include "emulator/instructions/lanewise.hpp"

namespace emulator {
namespace {

template <class F>
inline void for_active(u32 mask, F f) {
  if (mask != all_lanes) return for_lanes(mask, f);
#pragma GCC unroll 8
  for (int lane = 0; lane < warp_size; lane++) f(lane);
}

// ld of in.vector elements of type T per lane. A narrow signed T is sign-extended.
template <class T>
void load(Warp& w, const Instruction& in, u32 mask) {
  Resolved where;
  resolve(w, in, in.src(0), in.offset, in.space, Access::load, in.vector * sizeof(T), mask, where);
  for (int i = 0; i < in.vector; i++) {
    auto into = [&](auto* cells) {
      for_active(mask, [&](int lane) {
        // NOLINTNEXTLINE(*-signed-char-misuse): ld.s8 extends the sign
        cells[lane] = reinterpret_cast<volatile T*>(where.pointers[lane])[i];
      });
    };
    in.op[i].cell == 8 ? into(w.cells<u64>(in.op[i])) : into(w.cells<u32>(in.op[i]));
  }
  if (in.polls) {
    std::atomic_thread_fence(std::memory_order_acquire);
    note_polled(w, in, where, mask);
  }
  if (where.global) w.note_load();
}

template <class T>
void store(Warp& w, const Instruction& in, u32 mask) {
  Resolved where;
  resolve(w, in, in.op[0], in.offset, in.space, Access::store, in.vector * sizeof(T), mask, where);
  if (in.polls) std::atomic_thread_fence(std::memory_order_release);
  T difference = 0;
  for (int i = 0; i < in.vector; i++) {
    auto from = [&](auto* cells) {
      for_active(mask, [&](int lane) {
        volatile T& element = reinterpret_cast<volatile T*>(where.pointers[lane])[i];
        difference |= element ^ T(cells[lane]);
        element = cells[lane];
      });
    };
    in.op[1 + i].cell == 8 ? from(w.cells<u64>(in.op[1 + i])) : from(w.cells<u32>(in.op[1 + i]));
  }
  if (difference && in.space != Space::local) w.note_change();
}

// atom and red. in.scalar(old, b, c) gives the new value. The update is a compare-and-swap if the
// host or another emulator thread can reach the same word.
template <class T>
void atomic(Warp& w, const Instruction& in, u32 mask) {
  Resolved where;
  resolve(w, in, in.src(0), in.offset, in.space, Access::atomic, in.vector * sizeof(T), mask,
          where);
  bool changed = false;
  for_lanes(mask, [&](int lane) {
    bool contended = options().threads > 1 ||
                     reinterpret_cast<u64>(where.pointers[lane]) == where.addresses[lane];
    for (int i = 0; i < in.vector; i++) {
      std::atomic_ref<T> word(reinterpret_cast<T*>(where.pointers[lane])[i]);
      u64 b = w.read(in.src(1 + i), lane), c = w.read(in.op[in.count - 1], lane);
      T old = word.load(std::memory_order_relaxed), updated = in.scalar(in, old, b, c, 0);
      if (!contended)
        word.store(updated, std::memory_order_relaxed);
      else
        while (!word.compare_exchange_weak(old, updated)) updated = in.scalar(in, old, b, c, 0);
      changed |= updated != old;
      if (in.dsts) w.write(in.op[i], lane, old);
    }
  });
  if (changed)
    w.note_change();
  else if (in.dsts)
    note_polled(w, in, where, mask, in.mode);
}

// atom.cas.b128 and atom.exch.b128. They use a mutex, so they are not atomic against the host.
void atomic_wide(Warp& w, const Instruction& in, u32 mask) {
  Resolved where;
  resolve(w, in, in.src(0), in.offset, in.space, Access::atomic, 16, mask, where);
  const std::lock_guard lock(shared_state_mutex());
  bool changed = false;
  for_lanes(mask, [&](int lane) {
    auto pair = [&](int i) {
      return u128(w.read(in.op[i + 1], lane)) << 64 | w.read(in.op[i], lane);
    };
    u128 old = load_as<u128>(where.pointers[lane]),
         updated = in.count == 5 || old == pair(3) ? pair(in.count - 2) : old;
    store_as(where.pointers[lane], updated);
    changed |= updated != old;
    w.write(in.op[0], lane, old), w.write(in.op[1], lane, old >> 64);
  });
  changed ? w.note_change() : note_polled(w, in, where, mask, true);
}

// Legacy code spins on a plain load and a fence, so a fence counts as a poll for spin detection.
void fence(Warp& w, const Instruction& in, u32) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  w.note_poll(reinterpret_cast<u64>(&in));
}

template <int Operation>
u64 float_atomic(const Instruction& in, u64 a, u64 b, u64, u64) {
  auto element = [&](int shift) {
    double x = unpack_float(a >> shift, in.type, in.ftz),
           y = unpack_float(b >> shift, in.type, in.ftz);
    return pack_result(in, Operation == 0   ? x + y
                           : Operation == 1 ? std::min(x, y)
                                            : std::max(x, y));
  };
  return in.type.paired ? element(0) | element(16) << 16 : element(0);
}

bool less(Type t, u64 a, u64 b) { return integer_value(a, t) < integer_value(b, t); }

// Decodes the state space, type, vector width and hints of ld, st, atom and red. Returns whether
// the access is volatile, ordered or bypasses L1, and so could be part of a spin loop.
bool take_qualifiers(Decoder& d) {
  Instruction& in = d.in;
  in.space = d.take_space();
  in.type = d.take_type();
  in.vector = 1 << (d.take_one_of({"v2", "v4", "v8"}) + 1);
  if (in.type.bytes == 16) in.type = u64_type, in.vector = 2;
  if (d.take("L2::cache_hint") && !d.args.empty()) d.args.pop_back();
  d.ignore_prefix("L1::"), d.ignore_prefix("L2::");
  d.ignore({"weak", "cta", "cluster", "gpu", "sys", "mmio", "nc", "ca", "cs", "lu", "wb", "wt"});
  return d.take_one_of({"volatile", "relaxed", "acquire", "release", "acq_rel", "cv", "cg"}) >= 0;
}

void values(Decoder& d, const Argument& list, bool is_dst) {
  require(list.length() == d.in.vector);
  for (int i = 0; i < d.in.vector; i++) d.any_width(list.item(i), d.in.type, is_dst);
}

void decode_atomic(Decoder& d) {
  Instruction& in = d.in;
  bool wide = std::count(d.modifiers.begin(), d.modifiers.end(), "b128");
  take_qualifiers(d);
  size_t next = 0;
  if (d.name == "atom") values(d, d.arg(next++), true);
  d.address(d.arg(next++));
  while (next < d.args.size()) values(d, d.arg(next++), false);

  static constexpr Scalar integer[] = {
      FORMULA(a + b),
      FORMULA(less(in.type, a, b) ? a : b),
      FORMULA(less(in.type, a, b) ? b : a),
      FORMULA(a & b),
      FORMULA(a | b),
      FORMULA(a ^ b),
      FORMULA(a >= b ? 0 : a + 1),
      FORMULA(a == 0 || a > b ? b : a - 1),
      FORMULA(b),
      FORMULA(in.type.extend(a) == in.type.extend(b) ? c : a),
  };
  static constexpr Scalar real[] = {float_atomic<0>, float_atomic<1>, float_atomic<2>};
  size_t operation = d.need({"add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"});
  in.mode = operation >= 8;  // exch and cas, with which kernels take locks
  in.scalar =
      in.type.is_float() && operation < std::size(real) ? real[operation] : integer[operation];
  in.ftz = !d.take("noftz") && in.type == f32_type && in.space != Space::shared;
  require(in.type.bytes >= 2);
  in.run = wide                 ? atomic_wide
           : in.type.bytes == 2 ? atomic<u16>
           : in.type.bytes == 4 ? atomic<u32>
                                : atomic<u64>;
}

}  // namespace

bool decode_memory(Decoder& d) {
  Instruction& in = d.in;
  std::string_view name = d.name;
  if (name == "ld" || name == "ldu") {
    in.polls = take_qualifiers(d);
    values(d, d.arg(0), true);
    d.address(d.arg(1));
    static constexpr Handler loads[2][4] = {{load<u8>, load<u16>, load<u32>, load<u64>},
                                            {load<s8>, load<s16>, load<s32>, load<u64>}};
    in.run = loads[in.type.is_signed()][std::countr_zero(in.type.bytes)];
  } else if (name == "st") {
    in.polls = take_qualifiers(d);
    d.address(d.arg(0));
    values(d, d.arg(1), false);
    static constexpr Handler stores[] = {store<u8>, store<u16>, store<u32>, store<u64>};
    in.run = stores[std::countr_zero(in.type.bytes)];
  } else if (name == "atom" || name == "red") {
    decode_atomic(d);
  } else if (name == "membar" || name == "fence") {
    d.modifiers.clear();
    in.run = fence;
  } else if (name == "prefetch" || name == "prefetchu" || name == "applypriority" ||
             name == "discard") {
    d.modifiers.clear();
    in.run = no_op;
  } else if (name == "createpolicy") {
    d.modifiers.clear();
    d.dst(d.arg(0), u64_type);
    scalar(in, FORMULA(0));
  } else {
    return false;
  }
  return true;
}

}  // namespace emulator
