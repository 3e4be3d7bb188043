// Ties the charts to what is below them: a drag chooses the range of steps that the rest shows.
const charts = makeCharts(byId("charts"));
let chosen = wholeRun;
let drawnWidth = 0;

function figuresText(range) {
  const known = quantities.filter(({ key }) => data[key] && byId(key));
  const figures = known.map(({ key, name, unit, text }) => {
    const { mean, base } = data[key].total;
    const value = ratio(sumOver(range, (step) => mean[step] * base[step]), sumOver(range, (step) => base[step]));
    return `${name} ${text(value)} ${value === null ? "" : unit}`.trim();
  });
  return figures.join(" \u00b7 ");
}

function markRange(range) {
  const selection = byId("selection");
  selection.hidden = range === wholeRun;
  if (selection.hidden) return;
  const [left, right] = [data.starts[range.first], data.ends[range.last]].map((time) => charts[0].xOf(time));
  Object.assign(selection.style, { left: `${left}px`, width: `${right - left}px` });
}

function choose(range) {
  chosen = range;
  markRange(range);
  const [start, end] = [data.starts[range.first], data.ends[range.last]];
  const changesDay = dateAt(start).toDateString() !== dateAt(end).toDateString();
  byId("times").textContent =
    `${clockText(start, true)} to ${clockText(end, changesDay)} ${zoneText()} (${durationText(1e9 * (end - start))})`;
  byId("figures").textContent = figuresText(range);
  byId("whole").hidden = range === wholeRun;
  byId("invitation").hidden = range !== wholeRun;
  byId("processes").replaceChildren(...processesView(range));
  byId("causes").replaceChildren(...causesView(range));
  showFlames(range);
}

function followPointer(area) {
  let anchor = null; // the step at which the drag began
  const stepUnder = (event) => stepAt(charts[0].secondsAt(event.clientX));
  const rangeTo = (event) => ({ first: Math.min(anchor, stepUnder(event)), last: Math.max(anchor, stepUnder(event)) });
  area.onpointerdown = (event) => {
    if (event.button !== 0 || event.target.closest("h2")) return;
    anchor = stepUnder(event);
    area.setPointerCapture(event.pointerId);
  };
  area.onpointermove = (event) => {
    const step = isMeasuredAt(charts[0].secondsAt(event.clientX)) ? stepUnder(event) : null;
    for (const chart of charts) chart.showValues(step, event);
    if (anchor !== null) markRange(rangeTo(event));
  };
  area.onpointerup = (event) => {
    if (anchor !== null) choose(rangeTo(event));
    anchor = null;
  };
  area.onpointercancel = () => {
    anchor = null;
    markRange(chosen);
  };
  area.onpointerleave = () => charts.forEach((chart) => chart.showValues(null));
}

function redraw() {
  drawnWidth = byId("charts").clientWidth;
  for (const chart of charts) {
    chart.graph.resize();
    chart.drawHeatMap(byId("means").checked);
  }
  markRange(chosen);
}

function explainThinning() {
  const typicalNs = 1e9 * [...data.measured].sort((a, b) => a - b)[stepCount >> 1];
  byId("thinning").hidden = false;
  byId("thinning").firstElementChild.textContent =
    `This run is thinned to steps of about ${durationText(typicalNs)}. A line is their mean, and its band spans their lowest and highest moments.`;
  byId("means").parentElement.hidden = !data.hasHeatMap;
  byId("means").onchange = redraw;
}

if (stepCount > 0) {
  if (data.isThinned) explainThinning();
  if (charts.length > 0) followPointer(byId("charts"));
  byId("whole").onclick = () => choose(wholeRun);
  addEventListener("keydown", (event) => event.key === "Escape" && choose(wholeRun));
  choose(wholeRun);
  redraw();
  // Unlike the window's own event, this also fires when a scroll bar takes some of the width.
  const fitWidth = () => byId("charts").clientWidth !== drawnWidth && requestAnimationFrame(redraw);
  new ResizeObserver(fitWidth).observe(byId("charts"));
}
