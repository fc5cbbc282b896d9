// scale FOLDER: frames whose cost must follow their work, and not their launches or their tags. It
// times report() after many launches, and leaves reports with many tags in FOLDER.
#include <cstdio>
#include <ctime>
#include <dvrprof/dvrprof.hpp>

#include "common/buffer.hpp"

namespace speed {
namespace {

constexpr unsigned tag_count = 100, tag_words = 1 << 15;

/// `span` neighbouring pixels share each of their four buffers.
__global__ void read_four_buffers(const unsigned* words, unsigned span) {
  const unsigned pixel = blockIdx.x * blockDim.x + threadIdx.x;
  DVRPROF_PIXEL(pixel);
  for (unsigned i = 0; i < 4; ++i) {
    const auto tag = dvrprof::detail::mix(pixel / span * 4 + i) % tag_count;
    static_cast<void>(DVRPROF_LOAD(words[tag * tag_words + pixel % tag_words]));
  }
}

__global__ void read_once(const unsigned* words, unsigned first) {
  const unsigned thread = first + blockIdx.x * blockDim.x + threadIdx.x;
  DVRPROF_PIXEL(thread % (512 * 512));
  static_cast<void>(DVRPROF_LOAD(words[thread % (512 * 512)]));
}

void save_many_tags(const std::string& stem, unsigned span) {
  const examples::Buffer<unsigned> words(std::size_t{tag_count} * tag_words);
  for (std::size_t tag = 0; tag < tag_count; ++tag)
    dvrprof::tag(std::to_string(tag), words.data() + tag * tag_words, sizeof(unsigned) * tag_words);
  dvrprof::begin_frame(1920, 1080);
  dvrprof::launch(read_four_buffers, 1920 * 1080 / 256, 256, words.data(), span);
  const dvrprof::Report report = dvrprof::report();
  for (unsigned tag = 0; tag < tag_count; ++tag) dvrprof::untag(std::to_string(tag));
  report.write_compact(stem + ".dvrprof");
  report.write_json(stem + ".json");
}

/// The CPU seconds of report() for 128,000 requests in all: the least of three runs.
double time_launches(unsigned launches) {
  const examples::Buffer<unsigned> words(std::size_t{512} * 512);
  dvrprof::tag("words", words.data(), words.bytes());
  double least = 1e9;
  for (int run = 0; run < 3; ++run) {
    dvrprof::begin_frame(512, 512);
    for (unsigned launch = 0; launch < launches; ++launch)
      dvrprof::launch(read_once, 64000 / launches, 64, words.data(), launch * 4096);
    const std::clock_t start = std::clock();
    dvrprof::report();
    least = std::min(least, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  dvrprof::untag("words");
  return least;
}

}  // namespace
}  // namespace speed

int main(int argc, char** argv) try {
  const double one = speed::time_launches(1), many = speed::time_launches(1000);
  std::printf("report() after 1,000 launches: %.2f s, or %.1f times one launch of the same work\n",
              many, many / one);
  if (argc < 2) return 0;
  speed::save_many_tags(std::string(argv[1]) + "/tags-by-warp", 32);
  speed::save_many_tags(std::string(argv[1]) + "/tags-by-pixel", 1);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "scale: %s\n", error.what());
  return 2;
}
