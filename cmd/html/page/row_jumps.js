// SPDX-License-Identifier: MIT
// Where a time in a table leads: to the row's own frame, span, job, message or allocation.
import { jump } from "./address.js";
import { data, shownId, sinceOrigin } from "./data.js";
import { goToFrame, goToSpan } from "./jumps.js";
import { framesByIndex } from "./known_frames.js";
import { holdsBlocks, itemLabel, itemName, itemsTouching, lanes, lanesOf } from "./lanes.js";

/**
 * The item that covers a span and passes a test, or else the one that it was merged into.
 * @param {Lane[]} among @param {Span} span @param {(item: Item) => boolean} test
 */
function findItem(among, span, test) {
  const covering = among
    .flatMap((lane) => itemsTouching(lane, span))
    .filter((item) => item.start <= span.start && item.end >= span.end);
  return (
    covering.find((item) => item.count === 1 && item.start === span.start && test(item)) ??
    covering.findLast((item) => item.count > 1) ??
    null
  );
}

/** Those of a thread, and those of no thread. @param {number | undefined} id As it is shown. */
function lanesNear(id) {
  return lanes.filter(({ tid }) => !tid || id === undefined || shownId(tid) === id);
}

/** @param {Span} span @param {string} name @param {number | undefined} tid As it is shown. */
export function goToBlock(span, name, tid) {
  const among = lanesNear(tid)
    .filter(holdsBlocks)
    .sort((a, b) => a.depth - b.depth);
  goToSpan(
    span,
    findItem(among, span, (item) => itemName(item) === name),
  );
}

/** A job that was not timed is an instant where it was last seen. @param {Row} row */
function goToJob({ ring, submit_ns, run_ns, start_ns, done_ns }) {
  const isTimed = start_ns !== null && done_ns !== null;
  const end = sinceOrigin(Math.max(submit_ns, run_ns, done_ns));
  const start = isTimed ? sinceOrigin(start_ns) : end;
  const isOnRing = (/** @type {Item} */ { lane }) => Boolean(lane.track?.name?.startsWith(ring));
  goToSpan(
    { start: Math.min(start, submit_ns === null ? start : sinceOrigin(submit_ns)), end },
    findItem(lanesOf("tracemark.gpu_job"), { start, end }, isOnRing),
  );
}

/** @param {Row} row @param {number} time */
function goToMessage({ tid, text }, time) {
  const instant = { start: time, end: time };
  const among = lanesNear(tid).filter((lane) => lane.type === "instants");
  goToSpan(
    instant,
    findItem(among, instant, (item) => (text ?? "").startsWith(itemLabel(item))),
  );
}

/** @param {Row} row @param {number} time */
function goToAllocation({ address, allocated_ns }, time) {
  const start = sinceOrigin(allocated_ns);
  const index = data.memory?.allocations.findIndex(
    (each) => each.start === start && (address === null || each.address === address),
  );
  jump("memory", { time, allocation: index ?? -1 });
}

/** @param {string} view @param {Row} row @param {number} ts One of the row's times. */
export function goToRow(view, row, ts) {
  const time = sinceOrigin(ts);
  const span = { start: time, end: time + (row.duration_ns ?? row.total_ns ?? 0) };
  if (view === "frames" && framesByIndex.has(row.index)) goToFrame(row.index);
  else if (view === "spans" || view === "tree") goToBlock(span, row.name, row.tid);
  else if (view === "gpu-jobs") goToJob(row);
  else if (view === "messages") goToMessage(row, time);
  else if (view === "allocations") goToAllocation(row, time);
  else goToSpan({ start: time, end: time }, null);
}
