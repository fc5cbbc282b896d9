// Parses a report's JSON into a tree, all but its maps: their millions of numbers go straight into
// PixelMaps.
#pragma once

#include <algorithm>
#include <deque>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "dvrprof/report/format.hpp"
#include "dvrprof/report/report_input.hpp"

namespace dvrprof::detail {

/// A handler for nlohmann::json::sax_parse. A map is an array within an object called "pixels", or
/// the "image". In the tree it is a binary value whose bytes are its index in `maps`.
class JsonTree {  // NOLINT(bugprone-exception-escape)
 public:
  using Tree = nlohmann::json;

  /// `input` must be the stream that the parser reads, since maps are taken straight from it.
  explicit JsonTree(ReportInput& input) : input_(input) {}

  Tree root;
  std::deque<PixelMap> maps;
  std::string problem;  ///< Why parsing stopped.

  PixelMap* map_of(const Tree& value) {
    std::size_t index = 0;
    if (!value.is_binary()) return nullptr;
    std::memcpy(&index, value.get_binary().data(), sizeof index);
    return &maps[index];
  }

  bool number_unsigned(u64 number) {
    if (map_ == nullptr) return add(number);
    map_->push_back(number);
    return map_->size() <= max_counts_ ||
           stop(path() + " has more counts than the frame has pixels");
  }
  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(long long number) { return add(number); }
  bool number_float(double number, const std::string& /*text*/) { return add(number); }
  bool string(std::string& text) { return add(std::move(text)); }
  static bool binary(Tree::binary_t& /*bytes*/) { return false; }
  bool key(std::string& text) {
    open_.back().key = text;
    return true;
  }
  bool start_object(std::size_t /*size*/) { return open(Tree::object()); }
  bool end_object() {
    open_.pop_back();
    return true;
  }
  bool start_array(std::size_t /*size*/) {
    const std::size_t depth = open_.size();
    const bool is_map =
        depth == 1 ? open_[0].key == "image" : depth > 1 && open_[depth - 2].key == "pixels";
    if (!is_map) return open(Tree::array());
    const std::size_t index = maps.size();
    const auto* const bytes = reinterpret_cast<const u8*>(&index);
    if (!add(Tree::binary({bytes, bytes + sizeof index}))) return false;
    map_ = &maps.emplace_back();
    // Limit the map's length loosely, so that JsonReader can report a small excess more exactly.
    const u64 pixels = std::min(top_count("width"), max_frame_pixels) *
                       std::min(top_count("height"), max_frame_pixels);
    max_counts_ = std::min(pixels == 0 ? max_frame_pixels : 2 * pixels + 4096, max_frame_pixels);
    // The parser has read nothing past the "[", so the counts can be taken from the stream.
    input_.take_counts(*map_, max_counts_);
    return true;
  }
  bool end_array() { return std::exchange(map_, nullptr) != nullptr || end_object(); }
  bool parse_error(std::size_t /*byte*/, const std::string& /*token*/,
                   const Tree::exception& error) {
    // Give our own byte offset: the JSON library's omits the bytes that take_counts() consumed.
    const std::string what = error.what();
    const std::size_t cause = what.find(": ");
    return stop("the file is not valid JSON at byte " + std::to_string(input_.offset()) +
                (cause == std::string::npos ? "" : what.substr(cause, 300)));
  }

 private:
  static constexpr std::size_t max_depth = 32;
  static constexpr u64 max_values = 1 << 24;

  struct Open {
    Tree* value;
    std::string key;  ///< The key that was parsed last, if this is an object.
  };

  std::string path() const {
    std::string text;
    for (const Open& level : open_) {
      text += level.value->is_array() ? '[' + std::to_string(level.value->size() - 1) + ']'
                                      : (text.empty() ? "" : ".") + level.key;
    }
    return text;
  }

  /// The value of a key at the top level; 0 unless it has been parsed and is a count.
  u64 top_count(const char* key) const {
    const auto found = root.find(key);
    return found != root.end() && found->is_number_unsigned() ? found->get<u64>() : 0;
  }

  /// Notes why parsing stops. If the file's version is too new, that is given as the cause.
  bool stop(std::string why) {
    problem = std::move(why);
    if (top_count("version") > report_version) {
      problem = "the file has format version " + std::to_string(top_count("version")) +
                ", which this dvrprof cannot read; use a newer one";
    }
    return false;
  }

  bool add(Tree value) {
    if (map_ != nullptr)
      return stop(path() + '[' + std::to_string(map_->size()) + "] must be a count");
    if (++values_ > max_values) return stop("the file has too many values outside its maps");
    if (open_.empty()) {
      latest_ = &root;
    } else {
      Tree& parent = *open_.back().value;
      latest_ = parent.is_array() ? &parent.emplace_back() : &parent[open_.back().key];
    }
    *latest_ = std::move(value);
    return true;
  }

  bool open(Tree empty) {
    if (open_.size() == max_depth) return stop(path().substr(0, 100) + " is nested too deeply");
    if (!add(std::move(empty))) return false;
    open_.push_back({latest_, {}});
    return true;
  }

  ReportInput& input_;
  std::vector<Open> open_;
  Tree* latest_ = nullptr;
  PixelMap* map_ = nullptr;
  u64 values_ = 0, max_counts_ = 0;
};

}  // namespace dvrprof::detail
