// SPDX-License-Identifier: MIT
// What a selected item is tied to: its waits, whoever kept it waiting, and its GPU jobs.
import { sinceOrigin, threadName } from "./data.js";
import { formatDuration } from "./format.js";
import { blockAt, detailsOf, holdsBlocks, itemName, itemsTouching, lanes } from "./lanes.js";
import { lanesOf, mostOverlapping, overlap, statesOf, waitOf } from "./lanes.js";
import { STATES } from "./states.js";

const MOST_LINKS = 8;

/** A block's waits that took less of it are not worth following. */
const LEAST_WAIT_SHARE = 0.02;

/** @param {Item[]} items */
function longest(items) {
  return items.sort((a, b) => b.end - b.start - (a.end - a.start)).slice(0, MOST_LINKS);
}

function jobLanes() {
  return lanesOf("tracemark.gpu_job").filter((lane) => lane.type === "slices");
}

/**
 * What a thread did during a wait: the innermost block that took most of it, or else a state.
 * @param {number} tid @param {Span} wait
 */
function workDuring(tid, wait) {
  const own = lanes.filter((lane) => lane.tid === tid);
  const blocks = own
    .filter(holdsBlocks)
    .sort((a, b) => a.depth - b.depth)
    .flatMap((lane) => mostOverlapping(itemsTouching(lane, wait), wait) ?? [])
    .filter((block) => overlap(block, wait) > 0);
  const states = own.filter((lane) => lane.type === "states");
  return (
    blocks.findLast((block) => 2 * overlap(block, wait) > overlap(blocks[0], wait)) ??
    mostOverlapping(
      states.flatMap((lane) => itemsTouching(lane, wait)),
      wait,
    )
  );
}

/** @param {Arrow["kind"]} kind @param {Item} from @param {Item} wait @returns {Arrow} */
function arrowToEnd(kind, from, wait) {
  return {
    kind,
    from: { lane: from.lane, time: Math.min(from.end, wait.end) },
    to: { lane: wait.lane, time: wait.end },
  };
}

/**
 * As explain has it: not the job that ended the wait, but the one that held its ring longest.
 * @param {Item} wait @returns {Link[]}
 */
function gpuWaitLink(wait) {
  const done = sinceOrigin(detailsOf(wait).job_done_ts);
  const jobs = jobLanes().flatMap((lane) => itemsTouching(lane, wait));
  const ringOf = (/** @type {Item} */ { lane }) => `${lane.track?.parent} ${lane.track?.name}`;
  const last = jobs.find((job) => job.end === done);
  const onRing = jobs.filter((job) => !last || ringOf(job) === ringOf(last));
  const job = mostOverlapping(onRing, wait);
  if (!job || new Set(onRing.map(ringOf)).size > 1) return [];
  const text = `a job on ${job.lane.track?.name} kept it ${formatDuration(overlap(job, wait))}`;
  return [{ target: job, text, arrow: arrowToEnd("gpu", job, wait) }];
}

/** To the thread that had the CPU for most of the wait. @param {Item} wait @returns {Link[]} */
function rivalLink(wait) {
  const { cpu } = detailsOf(wait);
  const lane = lanes.find(({ type, owner }) => type === "cpu" && owner === cpu);
  const slices = lane ? itemsTouching(lane, wait).filter(({ key }) => key !== wait.lane.tid) : [];
  /** @type {Map<number, number>} */
  const times = new Map();
  for (const slice of slices)
    times.set(slice.key, (times.get(slice.key) ?? 0) + overlap(slice, wait));
  const [tid, ns] = [...times].sort((a, b) => b[1] - a[1]).at(0) ?? [0, 0];
  const slice = mostOverlapping(
    slices.filter(({ key }) => key === tid),
    wait,
  );
  if (!slice || !ns) return [];
  const work = workDuring(tid, slice);
  const target = work && holdsBlocks(work.lane) ? work : slice;
  const text = `${itemName(slice)} had the CPU for ${formatDuration(ns)}`;
  return [{ target, text, arrow: arrowToEnd("thread", target, wait) }];
}

/** @param {Item} wait @param {number} tid @param {string} deed @returns {Link[]} */
function threadLink(wait, tid, deed) {
  const target = tid ? workDuring(tid, wait) : null;
  if (!target) return [];
  const text = `${threadName(tid)} ${deed} ${formatDuration(wait.end - wait.start)}`;
  return [{ target, text, arrow: arrowToEnd("thread", target, wait) }];
}

/** @param {Item} wait An item of a lane of states. @returns {Link[]} */
function culpritLink(wait) {
  const { style } = STATES[wait.key];
  if (style === "gpu-wait") return gpuWaitLink(wait);
  if (style === "runnable") return rivalLink(wait);
  return threadLink(wait, detailsOf(wait).waker_tid, "woke it after");
}

/** @param {Item} wait @returns {Link[]} */
function reasonLink(wait) {
  const known = waitOf(wait);
  const text = `${formatDuration(wait.busy)} ${known?.reason ?? itemName(wait)}`;
  return known ? [{ target: wait, text }] : [];
}

/** @param {Item} block @returns {Link[]} */
function waitLinks(block) {
  const states = statesOf(block.lane.tid);
  const waits = (states ? itemsTouching(states, block) : []).filter(
    (state) =>
      state.count === 1 &&
      STATES[state.key].style !== "running" &&
      overlap(state, block) > LEAST_WAIT_SHARE * block.busy,
  );
  return longest(waits).flatMap((wait) => [...reasonLink(wait), ...culpritLink(wait)]);
}

/** @param {Item} job @returns {{tid: number, time: number}} The time is NaN if it was not seen. */
function submissionOf(job) {
  const { tid, submit_ts } = detailsOf(job);
  return { tid, time: sinceOrigin(submit_ts) };
}

/** @param {Item} job @param {boolean} fromJob @returns {Link[]} */
function jobLink(job, fromJob) {
  const { tid, time } = submissionOf(job);
  if (Number.isNaN(time)) return [];
  const block = blockAt(tid, time);
  const lane = block?.lane ?? statesOf(tid);
  const text = fromJob
    ? `submitted by ${threadName(tid)}`
    : `${formatDuration(job.end - job.start)} GPU job on ${job.lane.track?.name}`;
  if (!lane) return [];
  return [
    {
      target: fromJob ? (block ?? itemsTouching(lane, { start: time, end: time })[0] ?? null) : job,
      text,
      arrow: { kind: "gpu", from: { lane, time }, to: { lane: job.lane, time: job.start } },
    },
  ];
}

/** @param {Item} item @returns {Link[]} */
function jobLinks(item) {
  const jobs = jobLanes()
    .flatMap((lane) => lane.items)
    .filter((job) => {
      if (job.start < item.start) return false;
      const { tid, time } = submissionOf(job);
      return tid === item.lane.tid && time >= item.start && time <= item.end;
    });
  return longest(jobs).flatMap((job) => jobLink(job, false));
}

/** @param {Item} item @returns {Link[]} */
export function linksOf(item) {
  const category = item.lane.track?.category;
  if (item.count > 1) return [];
  if (category === "tracemark.gpu_job" || category === "tracemark.gpu_queue")
    return jobLink(item, true);
  if (category === "tracemark.lock")
    return threadLink(item, detailsOf(item).holder_tid, "held it during these");
  if (item.lane.type === "states") return [...culpritLink(item), ...jobLinks(item)];
  if (item.lane.tid && holdsBlocks(item.lane)) return [...waitLinks(item), ...jobLinks(item)];
  return [];
}
