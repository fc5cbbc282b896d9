#include "ptx/prune.hpp"

#include <algorithm>
#include <unordered_set>

namespace ptx {

std::vector<PrunedModule> prune(const Program& program, const std::vector<std::string>& roots) {
  std::unordered_multimap<std::string_view, const Item*> by_name;
  for (const Module& module : program.modules())
    for (const Item& item : module.items) by_name.emplace(item.name, &item);

  std::unordered_set<const Item*> needed;
  std::vector<const Item*> unscanned;
  // The linker may pick any definition of a weak symbol, so all visible ones are kept.
  const auto need = [&](std::string_view name, const Module* user) {
    const auto [begin, end] = by_name.equal_range(name);
    const bool is_linked = std::any_of(begin, end, [&](const auto& entry) {
      return entry.second->module == user && entry.second->linkage != Item::internal;
    });
    for (auto entry = begin; entry != end; ++entry) {
      const Item* const item = entry->second;
      const bool is_meant =
          user == nullptr || item->module == user || (is_linked && item->linkage == Item::visible);
      if (is_meant && needed.insert(item).second) unscanned.push_back(item);
    }
  };
  for (const std::string& root : roots) need(root, nullptr);
  while (!unscanned.empty()) {
    const Item& item = *unscanned.back();
    unscanned.pop_back();
    for_each_token(item.text, [&](std::string_view token) { need(token, item.module); });
  }

  std::vector<PrunedModule> pruned;
  for (const Module& module : program.modules()) {
    PrunedModule& made = pruned.emplace_back(PrunedModule{"", true});
    const char* copied = module.text.data();
    for (const Item& item : module.items) {
      made.is_empty &= !needed.contains(&item);
      if (needed.contains(&item)) continue;
      made.ptx.append(copied, &item.text.front());
      made.ptx.append(std::count(item.text.begin(), item.text.end(), '\n'), '\n');
      copied = item.text.data() + item.text.size();
    }
    made.ptx.append(copied);
  }
  return pruned;
}

}  // namespace ptx
