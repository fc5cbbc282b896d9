// With LIBRARY defined, this stands in for libnvoptix. Otherwise it is a program that finds that
// library's table as OptiX's stubs do. Usage: host ABI INDEX; it calls the table's entry of that
// index as optixLaunch, unless that is negative.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

using Launch = int(long, long, long, long, long, long, long, long);
constexpr int entries = 60;

#ifdef LIBRARY
extern "C" int optixQueryFunctionTable(int /*abi*/, unsigned /*count*/, void* /*keys*/,
                                       void* /*values*/, Launch** table, size_t bytes) {
  for (size_t i = 0; i < bytes / sizeof(void*); ++i) {
    table[i] = [](long, long, long, long, long, long width, long height, long depth) {
      return static_cast<int>(width * height * depth);
    };
  }
  return 0;
}
#else
int main(int /*count*/, char** words) {
  const auto query = reinterpret_cast<int (*)(int, unsigned, void*, void*, Launch**, size_t)>(
      dlsym(dlopen("./libnvoptix.so.1", RTLD_NOW), "optixQueryFunctionTable"));
  Launch* table[entries] = {};
  query(std::atoi(words[1]), 0, nullptr, nullptr, table, sizeof table);
  if (const int index = std::atoi(words[2]); index >= 0)
    std::printf("%d\n", table[index](0, 0, 0, 0, 0, 5, 3, 2));
}
#endif
