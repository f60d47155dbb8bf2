// SPDX-License-Identifier: MIT
// What a selected item is tied to: the threads that woke it, and its GPU jobs.
import { data, threadName } from "./data.js";
import { formatDuration } from "./format.js";
import { blockAt, detailsOf, holdsBlocks, itemsTouching, lanesOf, statesOf } from "./lanes.js";

const MOST_LINKS = 8;

/** @param {Item[]} items */
function longest(items) {
  return items.sort((a, b) => b.end - b.start - (a.end - a.start)).slice(0, MOST_LINKS);
}

function jobLanes() {
  return lanesOf("tracemark.gpu_job").filter((lane) => lane.type === "slices");
}

/** @param {Item} wait @returns {Link[]} */
function awaitedJobLink(wait) {
  const done = detailsOf(wait).job_done_ts - (data.origin_ns ?? 0);
  const job = jobLanes()
    .flatMap((lane) => itemsTouching(lane, { start: done, end: done }))
    .find((each) => each.end === done && each.count === 1);
  if (!job) return [];
  return [
    {
      kind: "gpu",
      from: { lane: job.lane, time: done },
      to: { lane: wait.lane, time: wait.end },
      target: job,
      text: `a job on ${job.lane.track?.name} kept it ${formatDuration(wait.busy)}`,
    },
  ];
}

/** @param {Item} wait @returns {Link[]} */
function wakeLink(wait) {
  const { waker_tid: waker, job_done_ts } = detailsOf(wait);
  const lane = statesOf(waker);
  if (job_done_ts !== undefined) return awaitedJobLink(wait);
  if (!lane) return [];
  const [target] = itemsTouching(lane, { start: wait.end, end: wait.end });
  return [
    {
      kind: "wake",
      from: { lane, time: wait.end },
      to: { lane: wait.lane, time: wait.end },
      target: target ?? null,
      text: `${threadName(waker)} woke it after ${formatDuration(wait.end - wait.start)}`,
    },
  ];
}

/** @param {Item} item @returns {Link[]} */
function wakeLinks(item) {
  const states = statesOf(item.lane.tid);
  if (!states) return [];
  const waits =
    item.lane === states
      ? [item]
      : itemsTouching(states, item).filter(
          (state) => state.end > item.start && state.end <= item.end,
        );
  return longest(waits.filter((wait) => "waker_tid" in detailsOf(wait))).flatMap(wakeLink);
}

/** @param {Item} job @returns {{tid: number, time: number}} The time is NaN if it was not seen. */
function submissionOf(job) {
  const { tid, submit_ts } = detailsOf(job);
  return { tid, time: submit_ts - (data.origin_ns ?? 0) };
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
      kind: "gpu",
      from: { lane, time },
      to: { lane: job.lane, time: job.start },
      target: fromJob ? (block ?? itemsTouching(lane, { start: time, end: time })[0] ?? null) : job,
      text,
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
  if (item.lane.tid && (holdsBlocks(item.lane) || item.lane.type === "states"))
    return [...wakeLinks(item), ...jobLinks(item)];
  return [];
}
