// The list of quantities in the form that the simulators' inner loops need. All indices and bit
// fields here are worked out at compile time.
#pragma once

#include <utility>

#include "dvrprof/model/quantities.hpp"

namespace dvrprof::detail {

/// Selects all quantities, those that have a total, or those that have a per-pixel map.
enum class Subset : u8 { all, totals, maps };

constexpr bool is_in(const Quantity& entry, Per per, Subset subset) {
  return entry.per == per &&
         (subset == Subset::all || (subset == Subset::maps ? entry.has_map : entry.has_total));
}

/// Counts the first `end` entries of `quantities` that are counted `per` and are in the subset.
constexpr u32 subset_size(Per per, Subset subset, u32 end = quantity_count) {
  u32 size = 0;
  for (u32 i = 0; i < end; ++i) size += is_in(quantities[i], per, subset) ? 1 : 0;
  return size;
}

constexpr u32 index_in(Subset subset, Count id) {
  return subset_size(quantity(id).per, subset, static_cast<u32>(id));
}

constexpr Count nth_of(Per per, Subset subset, u32 n) {
  u32 i = 0;
  while (!is_in(quantities[i], per, subset) || n-- != 0) ++i;
  return quantities[i].id;
}

// Device code cannot read the `quantities` array, so these templates copy its fields to constants.

template <Per per, Subset subset>
constexpr u32 size_of = subset_size(per, subset);

template <Count count>
struct Facts {
  static constexpr Count id = count;
  static constexpr Per per = quantity(count).per;
  static constexpr Spread spread = quantity(count).spread;
  static constexpr u32 index = index_in(Subset::all, count);
  static constexpr u32 map_index = index_in(Subset::maps, count);
};

template <Per per, Subset subset, u32 n>
using NthFacts = Facts<nth_of(per, subset, n)>;

DVRPROF_DETAIL_ANY_CALLEE
template <Per per, Subset subset, class Visit, u32... n>
DVRPROF_DETAIL_HOT void visit_facts(const Visit& visit, std::integer_sequence<u32, n...>) {
  (visit(NthFacts<per, subset, n>{}), ...);
}

/// Calls visit(Facts<id>{}) for each quantity of the subset.
template <Per per, Subset subset, class Visit>
DVRPROF_DETAIL_HOT void for_each_quantity(const Visit& visit) {
  visit_facts<per, subset>(visit, std::make_integer_sequence<u32, size_of<per, subset>>());
}

/// What one request, sector, miss or event adds to each of its quantities; or a sum of such.
template <Per counted_per>
struct Amounts {
  static constexpr Per per = counted_per;
  using Value = std::conditional_t<per == Per::counter, u64, u32>;

  Value values[size_of<per, Subset::all>];

  template <Count id>
  DVRPROF_DETAIL_HOT void set(Value amount) {
    (*this)[Facts<id>{}] = amount;
  }
  template <Count id>
  DVRPROF_DETAIL_HOT Value& operator[](Facts<id> /*quantity*/) {
    static_assert(Facts<id>::per == per);
    return values[Facts<id>::index];
  }
  template <Count id>
  DVRPROF_DETAIL_HOT Value operator[](Facts<id> /*quantity*/) const {
    static_assert(Facts<id>::per == per);
    return values[Facts<id>::index];
  }

  template <Subset subset>
  DVRPROF_DETAIL_HOT void add(const Amounts& more) {
    for_each_quantity<per, subset>([&](auto quantity) { (*this)[quantity] += more[quantity]; });
  }
};

struct BitField {
  u32 word, shift, bits;
};

/// Lays the subset out in 32-bit words, with room in each field for the sum of `additions` amounts.
/// Returns the n-th field.
constexpr BitField bit_field(Per per, Subset subset, u32 additions, u32 n) {
  BitField field{0, 0, 0};
  for (u32 i = 0; i <= n; ++i) {
    const u32 bits = bit_width(u64{quantity(nth_of(per, subset, i)).most} * additions);
    const u32 shift = field.shift + field.bits;
    field = shift + bits > 32 || shift == 32 ? BitField{field.word + 1, 0, bits}
                                             : BitField{field.word, shift, bits};
  }
  return field;
}

/// Amounts as bit fields, so that one addition or shuffle serves several quantities. The words of
/// up to `additions` such objects can be added without a carry from one field into the next.
template <Per per, Subset subset, u32 additions>
struct PackedAmounts {
  static constexpr u32 size = bit_field(per, subset, additions, size_of<per, subset> - 1).word + 1;

  u32 words[size];

  DVRPROF_DETAIL_HOT static PackedAmounts of(const Amounts<per>& amounts) {
    PackedAmounts packed{};
    for_each_quantity<per, subset>([&](auto quantity) {
      using Its = Field<decltype(quantity)::id>;
      packed.words[Its::word] += amounts[quantity] << Its::shift;
    });
    return packed;
  }

  DVRPROF_DETAIL_HOT PackedAmounts operator+(PackedAmounts more) const {
    for (u32 i = 0; i < size; ++i) more.words[i] += words[i];
    return more;
  }

  DVRPROF_DETAIL_HOT Amounts<per> unpack() const {
    Amounts<per> amounts{};
    for_each_quantity<per, subset>([&](auto quantity) {
      using Its = Field<decltype(quantity)::id>;
      amounts[quantity] = words[Its::word] >> Its::shift & Its::mask;
    });
    return amounts;
  }

 private:
  template <Count id>
  struct Field {
    static constexpr BitField field = bit_field(per, subset, additions, index_in(subset, id));
    static constexpr u32 word = field.word, shift = field.shift;
    static constexpr u32 mask = static_cast<u32>((u64{1} << field.bits) - 1);
    static_assert(field.bits <= 32);
  };
};

}  // namespace dvrprof::detail
