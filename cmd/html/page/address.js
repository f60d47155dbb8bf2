// SPDX-License-Identifier: MIT
// The page's state, which is the address after its "#". A control changes the address, and the
// parts follow that. So a click, a copied link, a reload and Back all take the same path.

/** Null removes a key. @typedef {Record<string, string | number | null>} Changes */

/** Browsers refuse an address that changes as often as a drag moves. */
const WRITE_DELAY_MS = 200;

/** @type {{keys: string[], show: () => void}[]} */
const followers = [];
let address = readAddress();
let writeTimer = 0;

function readAddress() {
  return new URLSearchParams(location.hash.slice(1));
}

function writeAddress() {
  clearTimeout(writeTimer);
  history.replaceState({}, "", `#${address}`);
}

/** @param {URLSearchParams} next */
function takeAddress(next) {
  const previous = address;
  address = next;
  for (const { keys, show } of followers)
    if (keys.some((key) => previous.get(key) !== next.get(key))) show();
}

/** @param {Changes} changes */
function addressWith(changes) {
  const next = new URLSearchParams(address);
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) next.delete(key);
    else next.set(key, `${value}`);
  }
  return next;
}

/** Anyone can edit an address, so a value may be anything. @param {string} key */
export function param(key) {
  return address.get(key);
}

/** NaN, which is no index and equals nothing, unless there is one. @param {string} key */
export function numberParam(key) {
  return parseFloat(param(key) ?? "");
}

/** Calls show now, and whenever a key changes. @param {string[]} keys @param {() => void} show */
export function follow(keys, show) {
  followers.push({ keys, show });
  show();
}

/** A small change, which Back skips. @param {Changes} changes */
export function adjust(changes) {
  takeAddress(addressWith(changes));
  clearTimeout(writeTimer);
  writeTimer = setTimeout(writeAddress, WRITE_DELAY_MS);
}

/** A step, which Back undoes. @param {Changes} changes */
export function visit(changes) {
  const next = addressWith(changes);
  if (`${next}` === `${address}`) return;
  writeAddress();
  history.pushState({}, "", `#${next}`);
  takeAddress(next);
}

function scrollToPart() {
  const part = document.getElementById(param("at") ?? "");
  part?.scrollIntoView();
  part?.focus({ preventScroll: true });
}

/** A step to another part of the page. @param {string} part Its id. @param {Changes} changes */
export function jump(part, changes = {}) {
  visit({ at: part, block: null, ...changes });
  scrollToPart();
}

/** Call it once the parts are there. */
export function startAddress() {
  window.addEventListener("popstate", (event) => {
    clearTimeout(writeTimer);
    takeAddress(readAddress());
    // The browser knows how far our own entries were scrolled. A pasted one has no state.
    if (!event.state) scrollToPart();
  });
  scrollToPart();
}
