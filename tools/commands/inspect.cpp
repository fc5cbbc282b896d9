// `dvrprof inspect` lists the accesses of one pixel's ray, from a saved trace.
#include <dvrprof/model/gpu_json.hpp>

#include "tools/commands/commands.hpp"
#include "tools/readers/open_trace.hpp"
#include "tools/views/timeline.hpp"

namespace tools {

void add_pixels(CLI::App& app, std::vector<Pixel>& pixels, const char* help) {
  app.add_option_function<std::vector<std::string>>(
         "--pixel",
         [&](const std::vector<std::string>& texts) {
           for (const std::string& text : texts) pixels.push_back(parse_pixel(text));
         },
         help)
      ->type_name("X,Y")
      ->allow_extra_args(false);
}

void add_inspect(CLI::App& app) {
  static std::string trace, gpu;
  static std::vector<Pixel> pixels;
  static ImportSettings import;
  CLI::App& inspect = *app.add_subcommand("inspect", "Print what one pixel did, in order");
  inspect.add_option("trace", trace, "A trace, as for simulate")->required();
  add_pixels(inspect, pixels, "The pixel; may be repeated");
  inspect.get_option("--pixel")->required();
  inspect.add_option("--gpu", gpu, "A preset or a JSON file [that of the capture]");
  add_import_options(inspect, import);
  inspect.callback([&] {
    CapturedFrame frame(replay_options());
    if (gpu.empty()) gpu = frame.options.gpu;
    open_trace(trace, import, frame);
    if (!gpu.empty()) frame.gpu = dvrprof::detail::find_gpu(gpu);
    std::fputs(print_timelines(frame, pixels).c_str(), stdout);
  });
}

}  // namespace tools
