// A running launch, its blocks and their warps.
#pragma once

#include <array>

#include "emulator/device/turn.hpp"
#include "emulator/program/program.hpp"

namespace emulator {

struct Counters {
  u64 launches = 0, instructions = 0, lanes = 0, requests = 0, sectors = 0, atomics = 0;

  void add(const Counters& more) {
    for (auto member : {&Counters::launches, &Counters::instructions, &Counters::lanes,
                        &Counters::requests, &Counters::sectors, &Counters::atomics})
      this->*member += more.*member;
  }
};

// What a thread has looked up lately. Each is a small direct-mapped cache.
struct Lookups {
  // The allocation that a memory instruction touched last.
  struct Range {
    const Instruction* user = nullptr;
    u64 begin = 0, size = 0, shift = 0;
    u32 epoch = 0;
  };
  // The target of an indirect call.
  struct Callee {
    const Kernel* kernel = nullptr;
    u64 address = 0;
    const Function* function = nullptr;
  };

  std::array<Range, 1024> ranges;
  std::array<Callee, 64> callees;
};

struct Launch {
  Kernel* kernel;
  u64 number;  // counts the process's launches from 0
  u64 grid_id;
  std::array<u32, 3> grid, block;
  u32 dynamic_shared;
  Footprint footprint;
  std::vector<u8> parameters;
  u64 grid_workspace = 0;         // cooperative launches only
  u64 started = 0, finished = 0;  // blocks
  bool impatient = false;         // some spin loop had to be overtaken by its own warp; expect more
  Counters counters;              // of the blocks that have ended
  void* label = nullptr;          // see Observer
  std::shared_ptr<LaunchObserver> observer;

  u64 blocks() const { return u64(grid[0]) * grid[1] * grid[2]; }
  u32 threads() const { return block[0] * block[1] * block[2]; }
};

struct Block {
  struct Barrier {
    u32 arrived = 0, expected = 0;  // warps; expected 0: all that still run
    u32 votes = 0, voters = 0;
  };

  Launch* launch;
  std::array<u32, 3> index;
  u32 sm;
  std::vector<u8> shared;
  std::vector<std::unique_ptr<Warp>> warps;
  u32 live_warps;
  Counters counters;
  Lookups* lookups;  // of the thread that is running it
  std::array<Barrier, block_barriers> barriers;

  void open_barrier_if_full(u32 id);
};

// For how long nothing on the device has made progress.
struct Stall {
  u64 rounds = 0;
  double seconds = 0;
};

// What the lanes in a *.sync instruction show each other.
struct Exchange {
  u32 lanes;           // taking part
  u32 votes;           // the first source, if it is a predicate
  const void* values;  // the first source otherwise
  const u32* members;
};

inline constexpr auto lane_bit = [] {
  std::array<u32, warp_size> bits{};
  for (int lane = 0; lane < warp_size; lane++) bits[lane] = 1u << lane;
  return bits;
}();

class Warp {
 public:
  void start(Block& owner, u32 index_in_block, u32 slot_in_sm);
  // Runs about `quantum` instructions. Returns whether that was progress, as opposed to waiting.
  bool run(int quantum, const Stall& stall);
  bool finished() const { return !live; }
  bool runnable() const { return live && waiting_at_ < 0; }
  void leave_barrier(u32 id, const Block::Barrier& barrier);
  std::string describe_state() const;

  // For instruction handlers.
  template <class T>
  T* cells(Operand o) const {
    return reinterpret_cast<T*>(banks_[o.bank] + o.offset);
  }
  u32 predicate(Operand o) const { return *cells<u32>(o) ^ -u32(o.negated); }
  void set_predicate(Operand o, u32 value, u32 mask) {
    *cells<u32>(o) = (*cells<u32>(o) & ~mask) | (value & mask);
  }
  u64 read(Operand o, int lane) const {
    return o.cell == 4 ? cells<u32>(o)[lane]
           : o.cell    ? cells<u64>(o)[lane]
                       : predicate(o) >> lane & 1;
  }
  void write(Operand o, int lane, u64 value) {
    if (o.cell == 4)
      cells<u32>(o)[lane] = value;
    else if (o.cell)
      cells<u64>(o)[lane] = value;
    else
      set_predicate(o, -u32(value & 1), 1u << lane);
  }
  template <class T>
  void commit(Operand o, const T* __restrict values, u32 mask) {
    T* __restrict to = cells<T>(o);
    if (mask == all_lanes)
      for (int lane = 0; lane < warp_size; lane++) to[lane] = values[lane];
    else
      for (int lane = 0; lane < warp_size; lane++) {
        T chosen = -T((mask & lane_bit[lane]) != 0);
        to[lane] = (values[lane] & chosen) | (to[lane] & ~chosen);
      }
  }

  std::array<u32, 3> thread_index(int lane) const;
  u8* local(int lane) { return local_.data() + size_t(lane) * local_stride_; }
  WarpObserver* observer();  // null if the launch has none
  u32 local_stride() const { return local_stride_; }
  u32 local_end() const { return frame_->local_base + frame_->function->local_bytes; }
  const Function& function() const { return *frame_->function; }
  [[noreturn]] void fault(int lane, const std::string& problem,
                          ExitStatus status = exit_fault) const;

  // Handlers report these so that spin loops can be told from work.
  void note_change() { changed_ = true, repeats_ = 0; }
  void note_load() { loaded_ = true; }
  void note_poll(u64 signature, bool takes_lock = false);  // equal signatures: nothing new was seen
  void sleep() { sleeps_++, yield(); }

  Block* block = nullptr;
  u32 index = 0, slot = 0;
  u32 live = 0;  // lanes that have not exited
  u32 carry = 0;
  Exchange exchange{};

 private:
  struct Frame {
    const Function* function;
    Frame* caller;
    u32 call_pc, local_base;
    u32 lanes = 0;  // none: free for reuse
    std::vector<Row> registers;
  };
  // A place where diverged lanes wait for each other. Joins nest.
  struct Join {
    u32 pc;
    Frame* frame;
    int parent;
    u32 members, arrived;  // no members: free for reuse
  };
  // Lanes that run together.
  struct Path {
    u32 pc, mask;
    Frame* frame;
    int join;
    bool blocked = false;  // in the collective or barrier at `pc`
    const Instruction& instr() const { return frame->function->code[pc]; }
  };

  // warp.cpp
  void run_path(Path path);
  void select(Frame* frame);
  Frame* new_frame(const Function& function, Frame* caller, u32 lanes);
  bool call(Path& path, const Instruction& in);
  const Function& callee_at(u64 address, int lane);
  void call_builtin(const CallSite& site, u32 mask);
  void return_from(Path& path);
  void copy_local(u32 mask, u32 to, const std::vector<Slot>& to_slots, u32 from,
                  const std::vector<Slot>& from_slots);
  void exit(const Path& path);

  // divergence.cpp
  void yield() { yielded_ = true, budget_ = 0; }
  void open_join(Path& path, u32 pc);
  bool settle(Path& path);
  void fork(Path path, u32 pc, u32 mask);
  void leave_join(int join, u32 mask);
  void release_join(Join& join);
  bool overtake(int join);
  void give_way(const Stall& stall);
  bool collective(const Path& path, const Instruction& in);
  void resolve_collectives();
  void arrive_at_barrier();
  void resume(u32 lanes);

  std::unique_ptr<WarpObserver> observer_;
  u8* banks_[2] = {};
  int budget_ = 0;
  const Instruction* current_ = nullptr;
  Frame* frame_ = nullptr;
  std::vector<std::unique_ptr<Frame>> frames_;
  std::vector<Join> joins_;
  std::vector<Path> paths_;  // the last that is not blocked runs next
  int waiting_at_ = -1;      // the barrier
  std::vector<u8> local_;
  u32 local_stride_ = 0;

  bool changed_ = false, loaded_ = false, yielded_ = false, wants_lock_ = false;
  std::array<u64, 8> recent_polls_{};
  u32 next_poll_ = 0;
  u32 repeats_ = 0;   // polls in a row that saw nothing new
  u32 monopoly_ = 0;  // such polls since the warp last changed path, whatever it did between them
  u64 sleeps_ = 0;    // since a poll last saw something new
};

}  // namespace emulator
