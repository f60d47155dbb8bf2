// SPDX-License-Identifier: MIT
// Quantities as people read them, in the same units as the text reports.

export const UNKNOWN = "–";

/** @type {[number, string][]} */
const TIME_UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
];
/** @type {[number, string][]} */
const BYTE_UNITS = [
  [2 ** 40, "TiB"],
  [2 ** 30, "GiB"],
  [2 ** 20, "MiB"],
  [2 ** 10, "KiB"],
];

/** @param {number} value @param {[number, string][]} units @param {string} smallest */
function threeDigits(value, units, smallest) {
  const unit = units.find(([size]) => Math.abs(value) >= size * 0.9995);
  if (!unit) return `${Math.round(value)} ${smallest}`;
  const scaled = value / unit[0];
  return `${Math.abs(scaled) >= 999.5 ? Math.round(scaled) : scaled.toPrecision(3)} ${unit[1]}`;
}

/** @param {number | null | undefined} ns */
export function formatDuration(ns) {
  return ns === null || ns === undefined ? UNKNOWN : threeDigits(ns, TIME_UNITS, "ns");
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  return threeDigits(bytes, BYTE_UNITS, "B");
}

/** @param {number} value */
export function formatNumber(value) {
  return value.toLocaleString("en-US", { maximumFractionDigits: 3 });
}

/** @param {number} count @param {string} noun */
export function formatCount(count, noun) {
  return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} percent */
export function formatPercent(percent) {
  return `${percent.toFixed(1)}%`;
}

/** @param {number} percent */
export function formatChange(percent) {
  return (percent > 0 ? "+" : "") + formatPercent(percent);
}

/** A time since the start, with enough digits to tell steps apart. @param {number} ns */
export function formatTime(ns, step = 1e3) {
  const [size, unit] = TIME_UNITS.find(([size]) => Math.max(ns, step) >= size) ?? [1, "ns"];
  const decimals = Math.max(Math.ceil(Math.log10(size / step)), 0);
  return `${(ns / size).toFixed(decimals)} ${unit}`;
}

/** The smallest of 1, 2, 5, 10, 20, ... that is no less than a value. @param {number} value */
export function roundStep(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((factor) => factor * power >= value) ?? 10);
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}

/** Math.max takes only so many arguments. @param {number[]} values */
export function largest(values) {
  return values.reduce((most, value) => Math.max(most, value), -Infinity);
}

/** @param {number[]} values */
export function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/** @param {string} text */
export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
