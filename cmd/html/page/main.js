// SPDX-License-Identifier: MIT
// Puts the page together from the parts that there is data for.
import { startAddress } from "./address.js";
import { startBlockPanel } from "./block_panel.js";
import { startTheme } from "./canvas.js";
import { data, reportOf } from "./data.js";
import { showDiff } from "./diff.js";
import { addSection, byId, partLink } from "./dom.js";
import { showFlameGraph } from "./flame.js";
import { showMemory } from "./memory.js";
import { explainEmptyPage, showOverview } from "./overview.js";
import { showTables } from "./tables.js";
import { showTimeline } from "./timeline.js";

function showReport() {
  const lines = showOverview();
  if (data.timeline?.lanes.length) showTimeline(data.timeline);
  if (data.flame?.nodes.length) showFlameGraph(data.flame);
  if (lines.length) addSection("lines", "Source lines").append(...lines);
  if (data.memory?.allocations.length) showMemory(data.memory);
  startBlockPanel();
}

const comparison = reportOf("diff");

document.title = `${data.captures.map(({ name }) => name).join(" → ")} – tracemark`;
byId("footer").textContent = `Written by tracemark ${data.version}.`;
byId("menu").before(partLink("overview", "tracemark"));
startTheme(byId("theme"));
if (comparison) showDiff(comparison);
else showReport();
showTables();
explainEmptyPage();
startAddress();
