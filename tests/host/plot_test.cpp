// Colour maps, maps and sheets.
#include <algorithm>
#include <cmath>
#include <dvrprof/read_report.hpp>

#include "harness/checks.hpp"
#include "tools/views/pictures/grid.hpp"
#include "tools/views/pictures/sheet.hpp"

using namespace tools;
using io::Picture;
using io::Rgb;

namespace {

dvrprof::Report sample_report() { return dvrprof::read_report(TEST_FIXTURES "/report-v1.json"); }

/// CIE L*, a measure apart from the one that the map was designed in.
double lightness(Rgb colour) {
  const auto linear = [](double byte) {
    return byte <= 10 ? byte / 255 / 12.92 : std::pow((byte / 255 + 0.055) / 1.055, 2.4);
  };
  return 116 * std::cbrt(0.2126 * linear(colour[0]) + 0.7152 * linear(colour[1]) +
                         0.0722 * linear(colour[2])) -
         16;
}

std::ptrdiff_t area_of(const Picture& picture, Rgb colour) {
  return std::count(picture.pixels.begin(), picture.pixels.end(), colour);
}

}  // namespace

TEST_SUITE("plot") {
  TEST_CASE("the default map gains lightness evenly") {
    const ColourMap map = ColourMap::uniform();
    const double mean = (lightness(map(1)) - lightness(map(0))) / 16;
    CHECK(mean > 4);
    for (int i = 0; i < 16; ++i)
      CHECK(std::abs(lightness(map((i + 1) / 16.0)) - lightness(map(i / 16.0)) - mean) < mean / 4);
  }

  TEST_CASE("afmhot, and no data in neither map") {
    const ColourMap hot = ColourMap::afmhot();
    CHECK(hot(-1) == Rgb{0, 0, 0});
    CHECK(hot(0.2) == Rgb{102, 0, 0});
    CHECK(hot(0.8) == Rgb{255, 255, 153});
    for (const ColourMap& map : {hot, ColourMap::uniform()}) {
      for (int i = 0; i < 256; ++i) {
        const Rgb a = map(i / 255.0);
        const Rgb b = ColourMap::no_data;
        CHECK(std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]) > 60);
      }
    }
  }

  TEST_CASE("each map shows its definition") {
    const ReportData report = sample_report();
    const ColourMap c = ColourMap::uniform();
    const Rgb none = ColourMap::no_data;
    const auto draw = [&](const char* map, double top = 1, int width = 3, int height = 2) {
      const Metric metric(MapChoice(map), report);
      return Scale{c, 0, top, true}.paint(metric.sample(width, height), width, height).pixels;
    };
    using Colours = std::vector<Rgb>;
    CHECK(draw("branching") == Colours{c(0.125), c(0.125), c(0.125), c(10.0 / 64), none, none});
    CHECK(draw("activity") == Colours{c(1), c(1), c(1), c(0.5), c(0), none});
    CHECK(draw("requests", 8) == Colours{c(0.5), c(0.5), c(0.5), c(0.25), c(0), c(0)});
    CHECK(draw("l1:vertices") == Colours{c(0.75), c(0.5), c(0.25), c(0), none, none});
    CHECK(draw("l2") == Colours{c(1), c(0), c(0), c(0), none, none});
    CHECK(draw("used") == Colours{c(0.25), c(0.25), c(0.25), c(0.25), none, none});
    CHECK(draw("dram-bytes", 32) == Colours{c(0), c(1), c(1), c(1), c(0), c(0)});
    CHECK(draw("l1:faces") == Colours(6, none));
    // A smaller map adds counts, rather than averaging rates.
    CHECK(draw("l1", 1, 1, 1)[0] == c(6.0 / 14));
    // The frame's figure counts a shared sector once.
    CHECK(Metric(MapChoice("l1"), report).overall() == 0.6);
    CHECK(Metric(MapChoice("l2-bytes"), report).overall() == 128);
    CHECK(Metric(MapChoice("activity"), report).overall() == 0.7);
    CHECK_FAILS_WITH("there are branching, activity", MapChoice("l3"));
    CHECK_FAILS_WITH("of the whole frame", MapChoice("requests:vertices"));
  }

  TEST_CASE("a logarithmic scale") {
    const ColourMap c = ColourMap::uniform();
    CHECK(Scale{c, 1, 1e5, false, true}.paint({0, 10, 1e5}, 3, 1).pixels ==
          std::vector<Rgb>{c(0), c(0.2), c(1)});
  }

  TEST_CASE("a grid has one scale for a row, and draws differences") {
    const NamedReport few{"few", sample_report()};
    NamedReport many{"many", sample_report()};
    many.report.pixels.requests = {8, 8, 4, 2, 0, 0};
    PlotStyle style;
    style.panel_size = 300;
    style.maps = {"requests"};
    const auto pixels = [&](Rgb colour) {
      return area_of(draw_grid({few, many}, style), colour) / 10000;
    };
    CHECK(pixels(style.colours(0.5)) == 3 + 1);
    CHECK(pixels(style.colours(1)) == 2);
    style.difference = true;
    CHECK(pixels(ColourMap::diverging()(1)) == 2);
    CHECK(pixels(ColourMap::diverging()(0.5)) == 4);
    many.report.width = 2;
    CHECK_FAILS_WITH("the frames are 3x2 and 2x2", draw_grid({few, many}, style));
  }

  TEST_CASE("memory time has its name, and is never subtracted from a frame's time") {
    NamedReport whole{"whole", sample_report()};
    whole.report.cost.emplace().seconds = 6e-9;
    whole.report.pixels.cost = whole.report.pixels.idle = dvrprof::PixelMap(6, 1000);
    NamedReport memory = whole, cut = whole;
    if (auto& cost = memory.report.cost) cost->unseen = {"issue"};
    cut.report.complete = false;
    CHECK(Metric(MapChoice("cost"), whole.report).title() == "Modelled time, ns");
    CHECK(Metric(MapChoice("cost"), memory.report).title() == "Modelled memory time, ns");
    PlotStyle style;
    style.panel_size = 300;
    style.maps = {"cost"};
    style.difference = true;
    const auto pixels_with_no_data = [&](const NamedReport& other) {
      return area_of(draw_grid({whole, other}, style), ColourMap::no_data) / 10000;
    };
    CHECK(pixels_with_no_data(whole) == 0);
    CHECK(pixels_with_no_data(memory) == 6);
    CHECK(pixels_with_no_data(cut) == 6);
  }

  TEST_CASE("scales end at round numbers") {
    CHECK(round_up_scale(0) == 4);
    CHECK(round_up_scale(16000) == 16000);
    CHECK(round_up_scale(16001) == 20000);
  }

  TEST_CASE("a sheet holds the maps and the render, and says when the report is incomplete") {
    const Rgb paint = {1, 2, 3};
    NamedReport source{"a", sample_report()};
    source.report.image = dvrprof::PixelMap(6, 0x010203);
    PlotStyle style;
    style.panel_size = 300;
    const Picture sheet = draw_sheet({source}, style);
    CHECK(area_of(sheet, paint) == 300 * 200);
    CHECK(area_of(sheet, style.colours(0.125)) >= 3 * 100 * 100);
    CHECK(draw_sheet({source, source}, style).height == 2 * sheet.height);
    source.report.complete = false;
    CHECK(draw_sheet({source}, style).pixels != sheet.pixels);
    style.allocations = {"faces"};
    CHECK_FAILS_WITH("there are \"vertices\"", draw_sheet({source}, style));
  }

  TEST_CASE("any text stays within its room") {
    const Rgb white = {255, 255, 255};
    Canvas canvas(200, 20, white);
    canvas.write(0, 0, "α é \xff\xf0\x9f" + std::string(5000, 'W'), {16, {0, 0, 0}}, 100);
    int rightmost = 0;
    for (int i = 0; i < 200 * 20; ++i)
      rightmost = std::max(rightmost, canvas.picture().pixels[i] == white ? 0 : i % 200);
    CHECK(rightmost > 75);
    CHECK(rightmost <= 101);
  }
}
