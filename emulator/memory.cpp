#include "emulator/memory.hpp"

#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <mutex>

#include "emulator/device/logging.hpp"

namespace emulator {
namespace {

// Device addresses start here in every run, so that traces can be compared.
constexpr u64 preferred_base = 0x400000000000;
constexpr u64 device_alignment = 512, heap_alignment = 16, guard_gap = 4096;
constexpr size_t max_freed_records = 4096;

u64 page_size() { return sysconf(_SC_PAGESIZE); }

// The bytes per arena. Under `ulimit -v`, the arenas together take at most half the limit.
u64 choose_arena_size() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  return std::min(u64{1} << 39, limit.rlim_cur / 8 / page_size() * page_size());
}

u64 reserve(u64 at, u64 size, int protection, int flags = 0) {
  void* range = mmap(to_pointer(at), size, protection,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
  if (range == MAP_FAILED)
    die(exit_unsupported,
        "cannot reserve address space for device memory; raise the limit of `ulimit -v`");
  madvise(range, size, MADV_DONTDUMP);
  return reinterpret_cast<u64>(range);
}

// Explains a host access to device memory. The instruction then faults again, with no handler.
void on_segfault(int number, siginfo_t* info, void*) {
  static const char message[] =
      "dvrprof emulate: the host touched device memory, or pinned or managed memory that was "
      "freed\n";
  if (memory().in_arena(reinterpret_cast<u64>(info->si_addr)))
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
  if (info->si_code <= 0) raise(number);  // a signal from kill() would not recur by itself
}

std::string label(const Allocation& a) {
  return format("%s allocation #%u%s%s (%lu bytes at 0x%lx)", a.kind_name(), a.id,
                a.name.empty() ? "" : " ", a.name.c_str(), a.size, a.begin);
}

}  // namespace

const char* Allocation::kind_name() const {
  static const char* const names[] = {"device",  "variable", "constant",  "heap",
                                      "managed", "pinned",   "registered"};
  return names[kind];
}

Memory::Memory() : arena_size_(choose_arena_size()) {
  device_base_ = device_cursor_ = reserve(preferred_base, 2 * arena_size_, PROT_NONE);
  host_base_ = host_cursor_ = device_base_ + arena_size_;
  backing_ = reserve(0, arena_size_, PROT_READ | PROT_WRITE);
  constant_backing_ = reserve(0, std::min(window_size, arena_size_), PROT_READ | PROT_WRITE);

  struct sigaction action{};
  sigaction(SIGSEGV, nullptr, &action);
  if (action.sa_handler == SIG_DFL) {
    action.sa_sigaction = on_segfault;
    action.sa_flags = SA_SIGINFO | SA_RESETHAND;
    sigaction(SIGSEGV, &action, nullptr);
  }
}

u64 Memory::find_gap(u64& cursor, u64 base, u64 size, u64 align) const {
  for (int wraps = 0; wraps < 2;) {
    u64 begin = round_up(cursor + guard_gap, align), end = begin + size + guard_gap;
    auto next = live_.lower_bound(cursor);
    if (end > base + arena_size_) {
      cursor = base, wraps++;
    } else if (next != live_.end() && next->first < end) {
      cursor = next->first + std::max<u64>(next->second.size, 1);
    } else {
      cursor = begin + size;
      return begin;
    }
  }
  return 0;
}

Allocation* Memory::allocate(Allocation::Kind kind, u64 size, std::string name, u64 align) {
  Allocation a{.kind = kind, .size = size, .name = std::move(name)};
  if (size > (a.on_host() ? sysconf(_SC_PHYS_PAGES) * page_size() : options().memory - used_))
    return nullptr;
  if (kind == Allocation::heap) {
    heap.was_used = true;
    if (round_up(size, heap_alignment) > heap.size - heap.taken) return nullptr;
  }
  const bool is_constant = kind == Allocation::constant;
  a.begin = is_constant ? find_gap(constant_cursor_, constant_window, size,
                                   std::max(align, device_alignment))
            : a.host_visible()
                ? find_gap(host_cursor_, host_base_, size, std::max(align, page_size()))
                : find_gap(device_cursor_, device_base_, size, std::max(align, device_alignment));
  if (!a.begin) return nullptr;
  if (!a.host_visible())
    a.shift = is_constant ? constant_backing_ - constant_window : backing_ - device_base_;
  else if (mprotect(a.host(a.begin), round_up(size, page_size()), PROT_READ | PROT_WRITE))
    return nullptr;
  if (!a.on_host()) used_ += size;
  if (kind == Allocation::heap) heap.taken += round_up(size, heap_alignment);
  std::memset(a.host(a.begin), poison, size);
  return insert(std::move(a));
}

Allocation* Memory::register_host(u64 begin, u64 size) {
  auto next = live_.lower_bound(begin);
  if (find(begin) || (next != live_.end() && next->first < begin + size)) return nullptr;
  return insert({.kind = Allocation::registered, .begin = begin, .size = size});
}

Allocation* Memory::insert(Allocation a) {
  a.id = next_id_++;
  trace_allocation("alloc", a);
  const std::unique_lock lock(live_mutex_);
  return &(live_[a.begin] = a);
}

void Memory::mark_freeing(Allocation& a) {
  if (!a.on_host() && !a.freeing) used_ -= a.size;
  a.freeing = true;
}

void Memory::release(Allocation& a) {
  trace_allocation("free", a);
  if (a.kind == Allocation::heap) heap.taken -= round_up(a.size, heap_alignment);
  if (a.kind != Allocation::registered) {
    u64 page = page_size();
    if (a.host_visible()) {
      reserve(a.begin, round_up(a.size, page), PROT_NONE, MAP_FIXED);
    } else {
      u64 from = round_up(a.begin + a.shift - guard_gap + 1, page),
          to = (a.begin + a.shift + a.size + guard_gap) / page * page;
      if (from < to) madvise(to_pointer(from), to - from, MADV_DONTNEED);
    }
    mark_freeing(a);
    if (freed_.size() == max_freed_records) freed_.pop_back();
    freed_.push_front(a);
  }
  const std::unique_lock lock(live_mutex_);
  live_.erase(u64(a.begin));
  epoch++;
}

Allocation* Memory::find(u64 address) {
  const std::shared_lock lock(live_mutex_);
  auto it = live_.upper_bound(address);
  if (it == live_.begin()) return nullptr;
  Allocation& below = std::prev(it)->second;
  return below.holds(address, 1) ? &below : nullptr;
}

bool Memory::in_arena(u64 address) const {
  return address - device_base_ < 2 * arena_size_ || address - constant_window < window_size;
}

std::string Memory::describe(u64 address) const {
  if (address < page_size()) return "a null pointer";
  auto after = live_.upper_bound(address);
  const Allocation* before = after == live_.begin() ? nullptr : &std::prev(after)->second;
  if (before && before->holds(address, 1))
    return format("offset %lu of %s", address - before->begin, label(*before).c_str());
  for (const Allocation& a : freed_)
    if (a.holds(address, 1)) return "inside freed " + label(a);
  u64 past = before ? address - before->begin - before->size : ~0ull;
  u64 ahead = after != live_.end() ? after->first - address : ~0ull;
  if (std::min(past, ahead) > (in_arena(address) ? arena_size_ : guard_gap))
    return "not device memory: a plain host pointer, or garbage";
  return past <= ahead ? format("%lu bytes after %s", past, label(*before).c_str())
                       : format("%lu bytes before %s", ahead, label(after->second).c_str());
}

Memory& memory() { return never_destroyed<Memory>(); }

}  // namespace emulator
