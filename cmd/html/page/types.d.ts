// SPDX-License-Identifier: MIT
// The data that cmd/html/*.c puts in the page. Times are nanoseconds from origin_ns,
// except inside a Report and the explanation, which are exactly what the commands print.

type Row = Record<string, any>;
type Costs = Record<string, number>;

interface Capture {
  name: string;
  format: string | null;
  command: string | null;
  uname: string | null;
  events: number;
  duration_ns: number | null;
  cpus: number;
  lost_events: number | null;
  is_distorted: boolean;
  warnings: string[];
  notes: string[];
}

interface Column {
  key: string;
  title: string | null;
  type: string;
}

interface CostColumn {
  name: string;
  title: string | null;
  formula: string | null;
  source: string;
}

interface Report {
  view: string;
  rows: Row[];
  omitted_rows?: number;
  cost_columns?: CostColumn[];
  notes: string[];
}

interface Table {
  summary: string;
  /** Set if the rows are not in the view's own order. */
  order: string | null;
  columns: Column[];
  report: Report;
}

interface Cause {
  kind: string;
  excess_ns: number;
  block: string | null;
  sentences: string[];
}

interface Verdict {
  index: number;
  start_ns: number;
  duration_ns: number;
  tid: number | null;
  causes: Cause[];
}

interface Explanation {
  frames: Verdict[];
  frame_count: number;
  outlier_count: number;
  sentence: string;
  notes: string[];
}

interface Frames {
  count: number;
  median_ns: number | null;
  are_vblanks: boolean;
  /** Each point is the slowest of this many frames. */
  per_point: number;
  points: [index: number, start: number, duration: number][];
}

interface BlockSamples {
  name: string;
  edges_ns: number[];
  counts: number[];
  slowest: [tid: number, start: number, duration: number][];
}

interface Flame {
  weights: { key: string; is_time: boolean }[];
  min_share: number;
  /** The key of the weight to begin with, if the capture has no blocks. */
  first_weight?: string;
  /** Parents come first; a root's parent is -1. The weights are inclusive. */
  nodes: [
    parent: number,
    name: string,
    count: number,
    weights: number[],
    /** Only a function has these: whose code it is, and its file or object. */
    code?: "program" | "runtime" | "kernel",
    place?: string | null,
  ][];
}

interface Track {
  kind: "process" | "thread" | "group" | "lane" | "counter";
  category: string;
  name: string | null;
  parent: number;
  pid: number;
  tid: number;
}

/**
 * Each item starts with the time since the previous one started. Then, for a
 * counter: value, and low and high if samples were merged. For the others:
 * duration and key, then either details, or count and summed duration if merged.
 * Details alternate a key's string id and a value; a value [n] is a string id.
 */
interface PackedLane {
  type: "slices" | "instants" | "counter" | "states" | "cpu";
  /** A track's id, a tid for states, or a CPU's number. */
  owner: number;
  depth: number;
  items: any[][];
}

interface TimelineData {
  resolution_ns: number;
  window_resolution_ns: number;
  windows: [start: number, end: number][];
  lanes_left_out: boolean;
  lanes: PackedLane[];
  tracks: Record<number, Track>;
  threads: { tid: number; pid: number; name: string | null }[];
  strings: Record<number, string>;
}

interface Allocation {
  address: string;
  size: number;
  start: number;
  /** Absent if it was never freed. */
  end?: number;
  pid: number;
  tid: number;
  block: string | null;
  stack: number;
}

interface MemoryData {
  count: number;
  allocations: Allocation[];
  stacks: Record<number, string[]>;
}

interface PageData {
  version: string;
  /** One for a report; the base and the new one for a comparison. */
  captures: Capture[];
  tables: Table[];
  origin_ns?: number;
  /** Outside tables and verdicts, a later thread of an id goes by 2^31 plus its index here. */
  reused_ids?: number[];
  selection?: Span & { name: string | null; thread: string | null; process: string | null };
  /** "frame", or the name of the block that stands for one. */
  frame_noun?: string;
  explanation?: Explanation;
  frames?: Frames;
  blocks?: BlockSamples[];
  flame?: Flame;
  timeline?: TimelineData;
  memory?: MemoryData;
}

// What the script makes of it.

interface Span {
  start: number;
  end: number;
}

interface Frame extends Span {
  index: number;
}

interface Item extends Span {
  lane: Lane;
  key: number;
  count: number;
  busy: number;
  details: any[] | null;
}

interface Sample {
  start: number;
  value: number;
  low: number;
  high: number;
}

interface Lane {
  type: PackedLane["type"];
  owner: number;
  depth: number;
  track: Track | null;
  /** Of the thread that it belongs to, or 0. */
  tid: number;
  items: Item[];
  samples: Sample[];
  /** Where the timeline has laid it out; the height is 0 in a folded group. */
  top: number;
  height: number;
}

interface TimelineRow {
  title: string;
  subtitle: string;
  lanes: Lane[];
  top: number;
  height: number;
}

interface TimelineGroup {
  /** Empty for the rows at the top, which cannot be folded. */
  title: string;
  rows: TimelineRow[];
  folded: boolean;
  top: number;
}

interface Anchor {
  lane: Lane;
  time: number;
}

interface Link {
  kind: "wake" | "gpu";
  from: Anchor;
  to: Anchor;
  /** What a click on the link's description selects. */
  target: Item | null;
  text: string;
}

interface TimelineView extends Span {
  groups: TimelineGroup[];
  scroll: number;
  frame: Frame | null;
  selected: Item | null;
  links: Link[];
  search: string;
}
