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
  /** Of the memory view. */
  peak_bytes?: number;
  /** Of the functions view. */
  samples?: number | null;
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
  tid: number | null;
  block: string | null;
  is_pacing: boolean;
  sentences: string[];
}

interface Verdict {
  index: number;
  start_ns: number;
  duration_ns: number;
  tid: number | null;
  is_trigger: boolean;
  sentence: string;
  counters: { sentence: string }[];
  causes: Cause[];
}

interface Group {
  kind: string;
  frame_count: number;
  excess_ns: number;
  frames: number[];
  worst: Verdict;
  held_up_by: number | null;
  is_typical: boolean;
  sentences: string[];
}

interface SlowFrames {
  /** Frames over this are slow by far. */
  far_ns: number | null;
  loop_count: number;
  /** The indexes of the frames in each of the explanation's groups, and of those in none. */
  by_group: number[][];
  ungrouped: number[];
}

interface Explanation {
  frames: Verdict[];
  groups: Group[];
  typical: { sentence: string; causes: Cause[] }[];
  median_ns: number;
  limit_ns: number | null;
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
  budgets: { text: string; ns: number }[];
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
  /** The key of the weight to begin with, if there is such a weight. */
  first_weight: string;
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

/** The trees of some slow frames, and of as many typical ones. */
interface SlowFlame {
  count: number;
  slow: Flame;
  typical: Flame;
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

interface Waits {
  /** By a state's detail "wait". A stack holds keys of calls, and is null if it was left out. */
  kinds: Record<number, { reason?: string; stack?: number[] | null }>;
  calls: Record<number, string>;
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
  waits: Waits;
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

interface Leaks {
  count: number;
  bytes: number;
  largest: { site: string | null; block: string | null; bytes: number }[];
}

interface MemoryData {
  leaks: Leaks;
  count: number;
  allocations: Allocation[];
  stacks: Record<number, string[]>;
}

interface Measure {
  name: string;
  is_time: boolean;
  is_main: boolean;
  total: number;
}

interface SourceLine {
  /** Absent for a function without lines. */
  number?: number;
  code?: string;
  /** The rest are absent for a line without costs. */
  place?: string;
  block?: string | null;
  is_costly?: boolean;
  /** Its share of each measure. */
  percents?: number[];
}

interface Excerpt {
  file: string | null;
  /** What to say after the file's name. */
  warning: string | null;
  lines: SourceLine[];
}

interface SourceLines {
  has_source: boolean;
  note: string | null;
  measures: Measure[];
  excerpts: Excerpt[];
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
  slow_frames?: SlowFrames;
  frames?: Frames;
  blocks?: BlockSamples[];
  flame?: Flame;
  slow_flame?: SlowFlame;
  lines?: SourceLines;
  timeline?: TimelineData;
  memory?: MemoryData;
}

// What the script makes of it.

/** Something that can lead the page. */
interface Finding {
  isStriking: boolean;
  headline: (Node | string)[];
  lead: string;
  body: HTMLElement;
}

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

interface Arrow {
  kind: "thread" | "gpu";
  from: Anchor;
  to: Anchor;
}

interface Link {
  arrow?: Arrow;
  /** What a click on the link's description selects. */
  target: Item | null;
  text: string;
}

/** What the address says of the timeline. */
interface Place {
  frame: Frame | null;
  item: Item | null;
  range: Span | null;
}

interface TimelineView extends Span {
  groups: TimelineGroup[];
  scroll: number;
  frame: Frame | null;
  selected: Item | null;
  links: Link[];
  search: string;
}
