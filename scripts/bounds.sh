# shellcheck shell=bash
# The assertions of gpu-check. Each calls note with a line for the summary, and adds to $failures if
# it fails. A value that is missing or is no number fails too. Source it.

# expect_within NAME VALUE LEAST MOST
expect_within() {
  local verdict=ok
  awk -v value="$2" -v least="$3" -v most="$4" \
    'BEGIN { exit !(value ~ /^[-+]?[0-9]+([.][0-9]+)?(e[-+]?[0-9]+)?$/ && value + 0 >= least + 0 && value + 0 <= most + 0) }' ||
    verdict=FAILED
  note "$(printf '%-8s %s: %s, expected from %s to %s' "$verdict" "$1" "${2:-missing}" "$3" "$4")"
  [[ $verdict == ok ]] || ((++failures))
}

# expect_ratio NAME VALUE REFERENCE LEAST MOST: the bounds are for VALUE / REFERENCE.
expect_ratio() {
  expect_within "$1" "$(awk -v value="$2" -v reference="$3" \
    'BEGIN { if (value + 0 > 0 && reference + 0 > 0) printf "%.7g", value / reference }')" "$4" "$5"
}

# expect_counters NAME FILE: the file has the table of `dvrprof compare --ncu`. Its differences are
# in percent, or for a rate in points.
expect_counters() {
  local row
  for row in "load requests:0.1" "load sectors:0.1" "L1 hit rate:3" "L2 hit rate:3" "DRAM read sectors:10"; do
    expect_within "$1, difference in ${row%:*}" \
      "$(sed -nE "s/^${row%:*} .* ([-+]?[0-9.]+)(%| points)$/\1/p" "$2")" "-${row#*:}" "${row#*:}"
  done
}
