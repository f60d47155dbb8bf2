// SPDX-License-Identifier: MIT
// Canvases that follow their size and the theme, and the colours that they draw with.
import { reportOf } from "./data.js";

/** @typedef {CanvasRenderingContext2D} Pen */

const HUES = [212, 36, 158, 268, 52, 188, 318, 92, 238, 20, 128];
const THEME_KEY = "tracemark-theme";
const systemIsDark = window.matchMedia("(prefers-color-scheme: dark)");

/** @type {(() => void)[]} */
const repaints = [];
/** @type {Map<string, string>} */
const colours = new Map();

const huesByName = new Map(
  reportOf("blocks")?.rows.map(({ name }, i) => [name, HUES[i % HUES.length]]),
);

/** The value of one of theme.css's variables. @param {string} name */
export function colour(name) {
  let value = colours.get(name);
  if (value === undefined) {
    value = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
    colours.set(name, value);
  }
  return value;
}

/**
 * Names take the hues in turn, the longest blocks first, so that those differ most.
 * @param {string} name
 */
export function hueOf(name) {
  const hue = huesByName.get(name) ?? HUES[huesByName.size % HUES.length];
  huesByName.set(name, hue);
  return hue;
}

/** @param {string} name */
export function nameColour(name) {
  return `hsl(${hueOf(name)} ${colour("block-tone")})`;
}

/** @param {boolean} dark */
function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  colours.clear();
  repaints.forEach((repaint) => repaint());
}

/** A browser that blocks storage throws. @param {(storage: Storage) => any} use */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

/** Follows the system, unless the switch chose the other theme. @param {HTMLElement} themeSwitch */
export function startTheme(themeSwitch) {
  const showStored = () => {
    const stored = withStorage((storage) => storage.getItem(THEME_KEY));
    setTheme(stored ? stored === "dark" : systemIsDark.matches);
  };
  showStored();
  systemIsDark.addEventListener("change", showStored);
  themeSwitch.addEventListener("click", () => {
    const dark = document.documentElement.dataset.theme !== "dark";
    setTheme(dark);
    withStorage((storage) =>
      dark === systemIsDark.matches
        ? storage.removeItem(THEME_KEY)
        : storage.setItem(THEME_KEY, dark ? "dark" : "light"),
    );
  });
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {(pen: Pen, width: number, height: number) => void} paint Draws in CSS pixels.
 * @returns {() => void} Asks for another painting.
 */
export function keepPainted(canvas, paint) {
  const pen = /** @type {Pen} */ (canvas.getContext("2d"));
  let pending = false;
  const paintNow = () => {
    const scale = window.devicePixelRatio;
    pending = false;
    canvas.width = canvas.clientWidth * scale;
    canvas.height = canvas.clientHeight * scale;
    pen.scale(scale, scale);
    pen.font = `11px ${colour("font")}`;
    pen.textBaseline = "middle";
    paint(pen, canvas.clientWidth, canvas.clientHeight);
  };
  const repaint = () => {
    if (!pending) requestAnimationFrame(paintNow);
    pending = true;
  };
  new ResizeObserver(paintNow).observe(canvas);
  repaints.push(repaint);
  return repaint;
}

/**
 * Draws as much of a text as fits.
 * @param {Pen} pen @param {string} text @param {number} x @param {number} y @param {number} room
 */
export function fitText(pen, text, x, y, room) {
  const narrowestLetter = 3;
  let shown = text.slice(0, room / narrowestLetter);
  const width = pen.measureText(shown).width;
  if (width > room || shown !== text) {
    const letters = Math.floor((shown.length * room) / width) - 2;
    if (letters < 3) return;
    shown = `${shown.slice(0, letters)}…`;
  }
  pen.fillText(shown, x, y, room);
}
