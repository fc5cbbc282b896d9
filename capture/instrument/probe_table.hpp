// The probes of a process, and the code and lines that they record.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <tuple>

#include "capture/instrument/probe.hpp"

namespace instrument {

struct StoredProbe {
  Probe probe;
  EntryField& field;
};

class ProbeTable {
 public:
  /// For the emulator: adds one probe. The returned reference stays valid as the table grows.
  const StoredProbe& add(const Probe& probe) {
    return probes_.emplace_back(StoredProbe{probe, fields_.emplace_back(probe.field())});
  }

  /// For a GPU: adds the fields of one entry, and returns the index of the first.
  u32 add(const std::vector<EntryField>& entry) {
    if (fields_.size() >= dvrprof::detail::EntryDescriptor::max_fields)
      throw ptx::Error("the program's kernels need more than 2^24 probes");
    fields_.insert(fields_.end(), entry.begin(), entry.end());
    return static_cast<u32>(fields_.size() - entry.size());
  }

  u32 add(dvrprof::detail::CodeBlock block) {
    code_.blocks.push_back(std::move(block));
    return static_cast<u32>(code_.blocks.size() - 1);
  }

  /// Returns the site's index in Code::locations, and adds the site if it is new.
  u32 locate(const dvrprof::detail::SourceSite& site) {
    const auto [known, is_new] = numbers_.try_emplace(
        {dvrprof::detail::InlinedLine::of(site), site.text, site.kind, site.traits.bits()},
        code_.locations.size());
    if (is_new) code_.locations.push_back(site);
    return known->second;
  }

  const dvrprof::detail::Code& code() const { return code_; }
  const std::deque<EntryField>& fields() const { return fields_; }

 private:
  std::deque<StoredProbe> probes_;
  std::deque<EntryField> fields_;
  dvrprof::detail::Code code_;
  std::map<std::tuple<dvrprof::detail::InlinedLine, std::string, Kind, u32>, u32> numbers_;
};

}  // namespace instrument
