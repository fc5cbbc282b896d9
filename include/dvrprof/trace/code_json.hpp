// Sites and compiled code in the head of a trace file. docs/traces.md specifies the format.
#pragma once

#include <stdexcept>

#include "dvrprof/detail/json.hpp"
#include "dvrprof/trace/code.hpp"

namespace dvrprof::detail {

inline u32 as_u32(const Json& json) {
  if (!json.is_number_unsigned() || json.get<u64>() > 0xffffffffU) {
    throw std::runtime_error("a count is out of range");
  }
  return json.get<u32>();
}

/// A site's kind and its traits share a number.
constexpr u32 traits_unit = 16;

inline Json describe_site(const SourceSite& site) {
  Json json = Json::array({site.file, site.line, site.text,
                           static_cast<u32>(site.kind) + site.traits.bits() * traits_unit});
  for (const SourceLocation& caller : site.callers)
    json.push_back(Json::array({caller.file, caller.line}));
  return json;
}

inline SourceSite parse_site(const Json& json) {
  const u32 number = json.size() > 3 ? as_u32(json.at(3)) : 0;
  const u32 kind = number % traits_unit;
  const SiteTraits traits = SiteTraits::of(number / traits_unit);
  if (kind > static_cast<u32>(Kind::iteration) || traits.bits() != number / traits_unit ||
      traits.waits > SiteTraits::joins_batch)
    throw std::runtime_error("a site's kind is impossible");
  SourceSite site{json.at(0), as_u32(json.at(1)), json.at(2), static_cast<Kind>(kind), {}, traits};
  for (std::size_t i = 4; i < json.size(); ++i)
    site.callers.push_back({json.at(i).at(0), as_u32(json.at(i).at(1))});
  return site;
}

inline Json describe_code(const Code& code) {
  Json locations = Json::array();
  Json blocks = Json::array();
  for (const SourceSite& site : code.locations) locations.push_back(describe_site(site));
  for (const CodeBlock& block : code.blocks) {
    Json lines = Json::array();
    for (const LineInstructions& line : block.lines) {
      lines.push_back({line.location, line.instructions, line.machine});
      InstructionCost::for_each_member(
          [&](auto member) { lines.back().push_back(line.cost.*member); });
    }
    blocks.push_back({static_cast<u32>(block.facts.role), block.location, block.facts.branch_map,
                      block.hooked_requests, block.fetches, block.unseen, lines, block.width});
  }
  return {{"has_machine", code.has_machine}, {"locations", locations}, {"blocks", blocks}};
}

inline Code parse_code(const Json& json) {
  Code code;
  const auto at_most = [](const Json& number, u64 most) {
    if (as_u32(number) > most) throw std::runtime_error("a block of code is impossible");
    return as_u32(number);
  };
  json.at("has_machine").get_to(code.has_machine);
  for (const Json& site : json.at("locations")) code.locations.push_back(parse_site(site));
  if (code.locations.empty()) throw std::runtime_error("the code has no locations");
  const std::size_t last_location = code.locations.size() - 1;
  for (const Json& row : json.at("blocks")) {
    CodeBlock& block = code.blocks.emplace_back();
    BlockFacts& facts = block.facts;
    facts.role = static_cast<BlockFacts::Role>(at_most(row.at(0), BlockFacts::shared_atomic));
    block.location = at_most(row.at(1), last_location);
    if (as_u32(row.at(2)) != BlockFacts::no_map)
      facts.branch_map = static_cast<u8>(at_most(row.at(2), BlockFacts::max_branch_maps - 1));
    block.hooked_requests = as_u32(row.at(3));
    block.fetches = as_u32(row.at(4));
    row.at(5).get_to(block.unseen);
    for (const Json& line : row.at(6)) {
      const u32 instructions =
          at_most(line.at(1), BlockFacts::max_instructions - facts.instructions);
      block.lines.push_back({at_most(line.at(0), last_location), instructions, as_u32(line.at(2))});
      facts.instructions = static_cast<u8>(facts.instructions + instructions);
      std::size_t column = 3;
      InstructionCost::for_each_member([&](auto member) {
        block.lines.back().cost.*member = at_most(line.at(column++), 0xffff);
      });
    }
    block.width = at_most(row.at(7), 32);
  }
  return code;
}

}  // namespace dvrprof::detail
