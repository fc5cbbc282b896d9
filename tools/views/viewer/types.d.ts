// What tools/views/viewer/page.cpp puts into the page. docs/report.md defines the counts.

type Rgb = [number, number, number];
type Rectangle = { x: number; y: number; width: number; height: number };
type Point = { x: number; y: number };
type Counts = Uint8Array | Uint16Array | Uint32Array | Float64Array;
/** From a map's key to the number of the element that holds it. */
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
  /** Why bytes that its loads did not read may have been read all the same; or empty. */
  unread_is_unknown: string;
  addresses: { bin_bytes: number } & Record<
    "sectors" | "l1_misses" | "dram_sectors" | "read_bytes",
    number[]
  >;
}

type SourceLocation = { file: string; line: number };
interface InlinedLine extends SourceLocation {
  callers: SourceLocation[];
  /** As text, with all its callers. */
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

interface SourceFile {
  path: string;
  name: string;
  seconds: number;
  /** Empty unless the sources were asked for, and this is the text that was profiled. */
  text: string[];
  /** Why there is no text, or how far it was checked. */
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
  /** These three are of the whole stretch, of which `steps` may have only the beginning. */
  cycles: number;
  idle_cycles: number;
  all_steps: number;
  texts: string[];
  steps: Step[];
}

interface Profile extends Traffic {
  width: number;
  height: number;
  /** That it is incomplete or empty, or nothing. */
  missing: string;
  /** "time" or "memory time". */
  time_name: string;
  replay: { warm_l2: boolean };
  gpu: { l1_ways: number };
  labels: Record<string, string>;
  warnings: string[];
  assumptions: string[];
  code: (CodeTotals & { lines: CodeLine[] }) | null;
  /** The frame's own maps, those of all allocations added up, and those of counters, branches and loops. */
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
  verdict: Record<"time" | "limit" | "change", string>;
  findings: Finding[];
  files: SourceFile[];
  timelines: Timeline[];
  /** The maps of the first picture, and what any map leaves out. Both name maps as `plot --map` does. */
  overview: string[];
  left_out: Record<string, string>;
  caption: string;
  description: string;
  /** How it differs from the first report. */
  misfits: string[];
  /** For each report: why a change from that one to this would mean nothing, or empty. */
  unlike: Record<"counts" | "time", string>[];
}

type Terms = { map: string; factor: number }[];

/** A rate is `part` over `whole`. A count has no `whole`. */
interface Metric {
  id: string;
  title: string;
  help: string;
  /** Of the counter, line or other part that it is of; or empty. */
  name: string;
  of_allocation: boolean;
  /** Its values are nanoseconds. */
  is_time: boolean;
  /** If not, the frame's figure comes from the sums of the maps. */
  has_totals: boolean;
  part: Terms;
  whole: Terms;
}

interface PageData {
  metrics: Metric[];
  colours: Record<string, Rgb[]>;
  no_data: Rgb;
  /** "memory time" if no report has more. */
  time_name: string;
  /** The titles of the units of the GPU, by their keys. */
  units: Record<string, string>;
  varying_labels: string[];
  allocations: string[];
  reports: Profile[];
}
