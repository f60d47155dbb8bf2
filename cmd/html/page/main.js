// SPDX-License-Identifier: MIT
// Puts the page together from the parts that there is data for.
import { openBlockPanel } from "./block_panel.js";
import { startTheme } from "./canvas.js";
import { data, go, reportOf } from "./data.js";
import { showDiff } from "./diff.js";
import { byId } from "./dom.js";
import { showFlameGraph } from "./flame.js";
import { showMemory } from "./memory.js";
import { showOverview } from "./overview.js";
import { showTables } from "./tables.js";
import { showTimeline } from "./timeline.js";

function showReport() {
  go.block = openBlockPanel;
  showOverview();
  if (data.timeline?.lanes.length) showTimeline(data.timeline);
  if (data.flame?.nodes.length) showFlameGraph(data.flame);
  if (data.memory?.allocations.length) showMemory(data.memory);
}

const comparison = reportOf("diff");

document.title = `${data.captures.map(({ name }) => name).join(" → ")} – tracemark`;
byId("footer").textContent = `Written by tracemark ${data.version}.`;
startTheme(byId("theme"));
if (comparison) showDiff(comparison);
else showReport();
showTables();
