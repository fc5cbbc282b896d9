// `dvrprof plot` draws a report's maps and charts.
#include "tools/views/pictures/plot.hpp"

#include "tools/commands/commands.hpp"

namespace tools {

void add_plot(CLI::App& app) {
  static PlotCommand command;
  PlotStyle& style = command.style;
  CLI::App& plot =
      *app.add_subcommand("plot", "Draw the maps of reports, as an overview, a sheet or a grid");
  plot.add_option("reports", command.reports, "The reports")->required();
  plot.add_option("-o,--output", command.output, "The PNG file to write")->required();
  plot.add_option("--image", command.images,
                  "A rendered frame as PNG; once for each report [the report's own]")
      ->allow_extra_args(false);
  plot.add_option_function<std::string>(
          "--colormap",
          [&](const std::string& name) {
            style.colours = name == "afmhot" ? ColourMap::afmhot() : ColourMap::uniform();
          },
          "The perceptually uniform map, or the paper's [uniform]")
      ->check(CLI::IsMember({"uniform", "afmhot"}));
  plot.add_option("--panel-size", style.panel_size, "A map's longer side in pixels")
      ->check(CLI::Range(64, 8192));

  CLI::Option* const loops = plot.add_flag(
      "--loops", style.loops, "Draw the charts of each DVRPROF_LOOP, with a curve for each report");

  plot.option_defaults()->group("A sheet of all maps, in place of the overview");
  CLI::Option* const of_sheet[] = {
      plot.add_flag("--full", style.full, "Draw it; the next two imply this"),
      plot.add_option("--allocation", style.allocations,
                      "Draw this allocation; may be repeated [all with loads]")
          ->allow_extra_args(false),
      plot.add_option("--columns", style.columns, "Maps in a row [6]")->check(CLI::Range(1, 64))};

  plot.option_defaults()->group("A grid, with a column for each report");
  std::string ids = "image";
  for (const MetricKind& kind : metric_kinds()) ids.append(", ").append(kind.id);
  for (CLI::Option* const option :
       {plot.add_option("--map", style.maps, "Add a row: " + ids)
            ->type_name("METRIC[:NAME]")
            ->allow_extra_args(false),
        plot.add_flag("--difference", style.difference, "Draw the change from the first report"),
        plot.add_flag("--fit", style.fit, "Narrow the scales to the data"),
        plot.add_flag("--log", style.logarithmic, "Draw counts on a logarithmic scale")}) {
    for (CLI::Option* const other : of_sheet) option->excludes(other);
    option->excludes(loops);
  }
  for (CLI::Option* const other : of_sheet) loops->excludes(other);
  plot.callback([&] {
    style.full |= plot.count("--allocation") + plot.count("--columns") != 0;
    tools::plot(command);
    if (Canvas::has_spelt_out())
      std::fputs("dvrprof: the font lacks some characters, so the picture has their codes\n",
                 stderr);
    say_written(command.output);
  });
}

}  // namespace tools
