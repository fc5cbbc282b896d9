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

# expect_measured REPORT MILLISECONDS: the report's map of measured time adds up to what the program
# has timed for itself.
expect_measured() {
  local measured
  measured=$(grep -m 1 '^"measured"' "$1")
  [[ $measured =~ \{\"seconds\":([^,]+),.*\"unmapped_seconds\":([^,]+) ]]
  expect_ratio "the map of measured time over the program's own timing" \
    "$(awk '{ print 1000 * ($1 - $2) }' <<<"${BASH_REMATCH[1]-0} ${BASH_REMATCH[2]-0}")" "$2" 0.97 1.03
}

# expect_live FILE: the targets of docs/performance.md, for the rows of benchmarks/live.py. A count
# of frames over a few seconds can be one short.
expect_live() {
  local row name least most
  for row in "timed frames a second:9.7:11" "frame rate over that alone:0.95:1.1" "seconds for a full profile:0:1"; do
    IFS=: read -r name least most <<<"$row"
    expect_within "live, $name" "$(sed -n "s/^$name,//p" "$1")" "$least" "$most"
  done
}

# times_in FILE PREFIX: the times that an example has printed, as rows of stage, run and milliseconds.
times_in() {
  sed -nE "s/^time: (.*[^ ]) +([0-9.]+) ms$/$2\\1,\\2/p" "$1" | awk -F, '{ print $1 "," ++runs[$1] "," $2 }'
}

# fastest STAGE: the least time of that stage among the rows on standard input.
fastest() { sed -n "s/^$1,[0-9]*,//p" | sort -g | head -n 1; }

# expect_speed FILE GPU: the targets of docs/performance.md, for such rows. Those in milliseconds
# are for an H100, so on any other GPU they are only printed.
expect_speed() {
  local bare row
  bare=$(fastest "bare frame" <"$1")
  note "         bare frame: $bare ms; begin_frame: $(fastest begin_frame <"$1") ms"
  expect_ratio "recorded over bare frame, with hooks" "$(fastest "recorded frame" <"$1")" "$bare" 1 4
  expect_ratio "recorded over bare frame, under dvrprof run" "$(fastest "probed bare frame" <"$1")" "$bare" 1 2.5
  for row in "report:80" "1080p report:300" "cold run:1500" "warm run:1000"; do
    if [[ $2 == *H100* ]]; then
      expect_within "${row%:*}, ms" "$(fastest "${row%:*}" <"$1")" 0 "${row#*:}"
    else
      note "         ${row%:*}: $(fastest "${row%:*}" <"$1") ms"
    fi
  done
}
