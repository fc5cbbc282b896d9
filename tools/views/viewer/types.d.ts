// The types of the JSON that page.cpp embeds in the page. docs/report.md defines the counts.

type Rgb = [number, number, number];
type Rectangle = { x: number; y: number; width: number; height: number };
type Point = { x: number; y: number };
type Counts = Uint8Array | Uint16Array | Uint32Array | Float64Array;
/** For each pixel map's key, its index in `PageData.sums`. */
type MapNumbers = Record<string, number>;

type Totals = Record<
  "requests" | "active_lanes" | "sectors" | "l1_hits" | "l2_hits" | "dram_sectors" | "used_bytes",
  number
>;

interface Traffic {
  totals: Totals;
  l1_misses: Record<string, number>;
  stores: { sectors: number };
  atomics: { sectors: number };
}

interface NamedTraffic extends Traffic {
  name: string;
}

interface Allocation extends NamedTraffic {
  pixels: MapNumbers;
  l1_hits_by_ways: number[];
  evicted_by: Record<string, number>;
  bytes: number;
  /** Why bytes with no recorded load may still have been read; empty if they cannot have been. */
  unread_is_unknown: string;
  addresses: { bin_bytes: number } & Record<
    "sectors" | "l1_misses" | "dram_sectors" | "read_bytes",
    number[]
  >;
}

type SourceLocation = { file: string; line: number };
interface InlinedLine extends SourceLocation {
  callers: SourceLocation[];
  /** The file and line as text, followed by those of the callers that it was inlined into. */
  place: string;
}

interface CodeTotals extends Record<
  "instructions" | "active_lanes" | "shared_requests" | "shared_wavefronts",
  number
> {
  machine_instructions: number | null;
}
type CodeLine = CodeTotals & InlinedLine & { name: string };

interface Site extends NamedTraffic, InlinedLine {
  code: string;
  allocations: NamedTraffic[];
}

interface Counter {
  name: string;
  total: number;
  calls: number;
}

interface Branch
  extends InlinedLine, Record<"executions" | "divergent" | "active_lanes" | "taken_lanes", number> {
  name: string;
  code: string;
  mapped: boolean;
}

type Prediction = Record<
  "interval" | "threshold" | "iterations" | "regroupings" | "moved_items",
  number
>;

interface Loop {
  name: string;
  iterations: number;
  active_lanes: number;
  by_idle_lanes: number[];
  course: Record<"iterations" | "active_lanes", number[]>;
  predictions: Prediction[];
}

interface Finding extends InlinedLine {
  rule: string;
  title: string;
  evidence: string;
  advice: string;
  gain: string;
  allocation: string;
  code: string;
  region: Rectangle;
}

type NamedCost = { name: string; seconds: number };

interface Cost extends Record<"buffers" | "scopes" | "passes" | "lines", NamedCost[]> {
  seconds: number;
  units: Record<string, number>;
}

interface Measured extends Record<"seconds" | "spread_seconds" | "empty_seconds", number> {
  passes: (NamedCost & { recorded: boolean })[];
  lines: (NamedCost & { divided: boolean })[];
  last_warps: { pass: string; region: Rectangle; seconds: number }[];
}

interface SourceFile {
  path: string;
  name: string;
  seconds: number;
  /** The file's lines. Empty without --sources, or if the file changed after profiling. */
  text: string[];
  /** Why `text` is empty, or how well it was checked against the profiled source. */
  remark: string;
  lines: (Record<"line" | "seconds" | "inlined_seconds", number> &
    Record<"lanes" | "l1" | "l2", number | null> & {
      code: string;
      uses: (NamedCost & { is_inlined: boolean })[];
    })[];
}

/** See TimelineStep in tools/views/timeline.hpp. */
type Step = [
  lanes: number,
  own_lanes: number,
  cycles: number,
  text: number,
  nearest: number,
  l2_lanes: number,
  dram_lanes: number,
  host_lanes: number,
  offset: number,
  offset_is_own: number,
];

interface Timeline extends Point {
  pass: string;
  own_lanes: number;
  /** The next three are totals over all steps, even if `steps` was truncated. */
  cycles: number;
  idle_cycles: number;
  all_steps: number;
  texts: Record<"line" | "action" | "buffer", string>[];
  steps: Step[];
}

interface Profile extends Traffic {
  width: number;
  height: number;
  /** A warning that the report is incomplete or empty; otherwise "". */
  missing: string;
  /** "time" or "memory time". */
  time_name: string;
  replay: { warm_l2: boolean };
  gpu: { l1_ways: number };
  labels: Record<string, string>;
  warnings: string[];
  assumptions: string[];
  code: (CodeTotals & { lines: CodeLine[] }) | null;
  /** Maps of the frame, of the sum of all allocations, and of counters, branches and loops. */
  pixels: MapNumbers;
  image: number | null;
  allocations: Allocation[];
  sites: Site[];
  scopes: NamedTraffic[];
  passes: NamedTraffic[];
  counters: Counter[];
  branches: Branch[];
  loops: Loop[];
  cost: Cost | null;
  measured: Measured | null;
  verdict: Record<"time" | "limit" | "change", string>;
  findings: Finding[];
  files: SourceFile[];
  timelines: Timeline[];
  /**
   * The overview's maps, and notes on work that a map omits. Maps are named as for `plot --map`.
   */
  overview: string[];
  left_out: Record<string, { note: string; omits_work: boolean }>;
  caption: string;
  description: string;
  /** The ways in which this report's setup differs from the first report's. */
  misfits: string[];
  /** Per base report: why counts or times cannot be compared with this report's, or "". */
  unlike: Record<"counts" | "time", string>[];
  /** The change in measured time from each report of the page, or empty if one has none. */
  measured_changes: string[];
}

type Terms = { map: string; factor: number }[];

/** A rate is the weighted sum of maps `part` divided by `whole`. For a count, `whole` is empty. */
interface Metric {
  id: string;
  title: string;
  help: string;
  /** The counter, source line, buffer or other item that the metric measures; or empty. */
  name: string;
  of_allocation: boolean;
  /** Whether the metric's values are modelled nanoseconds. */
  is_time: boolean;
  /** Whether the whole-frame value comes from the report's totals, not from summing the maps. */
  has_totals: boolean;
  part: Terms;
  whole: Terms;
}

interface PageData {
  metrics: Metric[];
  colours: Record<string, Rgb[]>;
  no_data: Rgb;
  /** See tools/views/pictures/scale.hpp. */
  logarithmic_range: number;
  round_tenths: number[];
  /** Only under --live: the numbers of the frames, as the server names this page. */
  live?: string;
  /** "memory time" if no report recorded instructions, and otherwise "time". */
  time_name: string;
  /** Display names of the GPU's units (DRAM, L2 and so on), by their JSON keys. */
  units: Record<string, string>;
  varying_labels: string[];
  allocations: string[];
  reports: Profile[];
  /** For each map, the terms that it is the sum of. The element `term-N` holds term N. */
  sums: number[][];
}

/** What `dvrprof run --live` knows of the program. Frames are named by their numbers. */
interface LiveStatus {
  latest: number;
  /** Otherwise `times` are modelled. */
  is_measured: boolean;
  times: [frame: number, seconds: number][];
  saved: { number: number; name: string }[];
  last_saved: number;
  /** The program's next frame is to be profiled and saved. */
  is_saving: boolean;
  /** Why the last frame could not be saved, and why no more frames come; or empty. */
  failure: string;
  remark: string;
}
