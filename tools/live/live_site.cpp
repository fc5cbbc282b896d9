#include "tools/live/live_site.hpp"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <charconv>

namespace tools {
namespace {

using dvrprof::detail::Json;

std::vector<std::string> split_at(const std::string& text, const char* separator) {
  std::vector<std::string> parts;
  return boost::split(parts, text, boost::is_any_of(separator));
}

/// The largest number, if the text is none.
std::uint64_t number_in(const std::string& text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? number : ~std::uint64_t{0};
}

io::HttpResponse as_json(const Json& json) {
  return {200, "application/json", dvrprof::detail::json_text(json)};
}

/// A frame that was only timed lacks its counts on purpose.
void describe_as_timed(Json& report) {
  report["missing"] = "";
  report["verdict"]["limit"] = report["verdict"]["change"] =
      "unknown until a frame is profiled; press F";
  report["description"] =
      "This frame was only timed. A warp's time is divided evenly among its pixels";
  report["overview"] = {"time"};
}

}  // namespace

const LiveSite::Page* LiveSite::page_of(const std::string& numbers) {
  constexpr std::size_t most_pages = 4;
  const auto known = std::find_if(pages_.begin(), pages_.end(),
                                  [&](const Page& page) { return page.numbers == numbers; });
  if (known != pages_.end()) {
    pages_.splice(pages_.begin(), pages_, known);
    return &pages_.front();
  }
  std::list<Page> made{{numbers}};
  Page& page = made.front();
  for (const std::string& number : split_at(numbers, ",")) {
    if (page.frames.size() == 2 || !page.frames.emplace_back(frames_.find(number_in(number))))
      return nullptr;
    page.reports.push_back({"frame " + number, page.frames.back()->load(WantedMaps::packed)});
    dvrprof::detail::fold_breakdowns(page.reports.back().report);
  }
  page.data = describe_page({}, page.reports, page.maps);
  page.data["live"] = numbers;
  for (std::size_t i = 0; i < page.frames.size(); ++i) {
    if (!page.frames[i]->outcome.live.is_profiled) describe_as_timed(page.data["reports"][i]);
  }
  pages_.splice(pages_.begin(), made);
  if (pages_.size() > most_pages) pages_.pop_back();
  return &pages_.front();
}

io::HttpResponse LiveSite::first_page() {
  const char* const html = "text/html; charset=utf-8";
  const FramePtr latest = frames_.latest();
  if (!latest) {
    return {
        200, html,
        R"(<!doctype html><html lang="en"><meta http-equiv="refresh" content="1"><title>dvrprof</title>)"
        "<p>Waiting for the program's second frame. The first often sets up the scene.</p>"};
  }
  return {200, html,
          boost::replace_first_copy(std::string(viewer_page()), "default-src 'none';",
                                    "default-src 'none'; connect-src 'self';") +
              data_element(page_of(std::to_string(latest->outcome.live.number))->data)};
}

io::HttpResponse LiveSite::answer(const io::HttpRequest& request) {
  const std::vector<std::string> words = split_at(request.path, "/");
  if (request.is_post) {
    if (words.size() == 3 && words[1] == "save") {
      frames_.save(number_in(words[2]));
      return as_json(frames_.status());
    }
  } else if (request.path == "/") {
    return first_page();
  } else if (request.path == "/status") {
    return as_json(frames_.status());
  } else if (request.path == "/frames/latest") {
    if (const FramePtr latest = frames_.latest())
      return as_json(page_of(std::to_string(latest->outcome.live.number))->data);
  } else if ((words.size() == 3 || words.size() == 4) && words[1] == "frames") {
    const Page* const page = page_of(words[2]);
    if (page != nullptr && words.size() == 3) return as_json(page->data);
    if (page != nullptr && number_in(words[3]) < page->maps.terms())
      return {200, "application/octet-stream", page->maps.encode(number_in(words[3]))};
  }
  return {404, "text/plain", "There is no such page or frame.\n"};
}

}  // namespace tools
