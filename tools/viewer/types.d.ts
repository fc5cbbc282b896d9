// What tools/viewer/page.cpp puts into the page. docs/report.md defines the counts.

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
  addresses: { bin_bytes: number } & Record<
    "sectors" | "l1_misses" | "dram_sectors" | "read_bytes",
    number[]
  >;
}

type SourceLocation = { file: string; line: number };
interface InlinedLine extends SourceLocation {
  callers: SourceLocation[];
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
  loop: string;
  code: string;
  region: Rectangle;
}

type NamedCost = { name: string; seconds: number };

interface Cost extends Record<"buffers" | "scopes" | "passes" | "lines", NamedCost[]> {
  seconds: number;
  units: Record<string, number>;
  unseen: string[];
}

interface SourceFile {
  path: string;
  seconds: number;
  /** Empty unless the sources were asked for. */
  text: string[];
  lines: (Record<"line" | "seconds" | "inlined_seconds", number> &
    Record<"lanes" | "l1" | "l2", number | null> & {
      code: string;
      uses: (NamedCost & { is_inlined: boolean })[];
    })[];
}

interface Timeline extends Point {
  pass: string;
  own_lanes: number;
  all_steps: number;
  texts: string[];
  steps: [lanes: number, cycles: number, place: number, text: number, offset: number][];
}

interface Profile extends Traffic {
  width: number;
  height: number;
  complete: boolean;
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
  path: string;
  caption: string;
  description: string;
  /** How it differs from the first report. */
  misfits: string[];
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
  /** If not, the frame's figure comes from the sums of the maps. */
  has_totals: boolean;
  part: Terms;
  whole: Terms;
}

interface PageData {
  metrics: Metric[];
  colours: Record<string, Rgb[]>;
  no_data: Rgb;
  varying_labels: string[];
  allocations: string[];
  reports: Profile[];
}
