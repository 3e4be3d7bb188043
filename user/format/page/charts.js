// The figures over time: lines from dygraphs, and for many CPUs a heat map below each total.
const lineColours = ["#2563eb", "#e8710a", "#15803d", "#c026d3", "#0891b2", "#b91c1c", "#7c3aed", "#a16207"];
const totalColour = "#1c2430";
const mostHeatRows = 64;
const heatStops = [[241, 245, 250], [250, 204, 90], [226, 88, 34], [103, 0, 31]];
const lostTimeRemedy = "use `corebusy why -o FILE.html`, or `corebusy record --view why`.";
const wholeRun = { first: 0, last: stepCount - 1 };
// Estimates under a thousandth of the wanted time do not change what the chart shows.
const lossIsEstimate =
  sumTrees(data.causes, wholeRun, causeFields).estimated > 1e6 * sumOver(wholeRun, (step) => data.wanted[step]);
const lostText = (value) => (lossIsEstimate && value !== null ? "~" : "") + numberText(value);

// `worst` is the extreme that a heat map shows of a thinned step.
const quantities = [
  { key: "freq", name: "Freq", unit: "MHz", text: mhzText, worst: "low",
    remark: data.freqIsEstimate ? ", an estimate (~)" : "",
    absence: "nothing ran while the clock was known." },
  { key: "busy", name: "CPU%", unit: "", text: numberText, worst: "high",
    remark: data.showsMachine ? "" : "of the chosen tasks; 100 is one CPU",
    absence: "no CPU was measured." },
  { key: "nmiRate", name: "NMIs", unit: "per second", text: numberText, worst: "high", remark: "",
    absence: "NMIs could not be observed in this run." },
  { key: "nmiShare", name: "NMI time", unit: "%", text: (value) => numberText(value, 2),
    worst: "high", remark: " of the CPUs' time" },
  { key: "lost", name: "Lost time", unit: "ms per second", text: lostText, worst: "high",
    remark: lossIsEstimate ? ", in part an estimate (~)" : "", absence: lostTimeRemedy },
];

// The last step that starts by this time, or else the first.
const stepAt = (seconds) => Math.max(data.starts.findLastIndex((start) => start <= seconds), 0);
const isMeasuredAt = (seconds) => seconds <= data.ends[stepAt(seconds)];

// A point at the start of each step, and a point without values at the start of each gap.
function chartRows(lanes) {
  const rows = [];
  for (let step = 0; step < stepCount; step++) {
    const bar = ({ mean, low = mean, high = mean }) =>
      mean[step] === null ? null : [low[step], mean[step], high[step]];
    rows.push([dateAt(data.starts[step]), ...lanes.map(bar)]);
    // A line only runs between two known points, so each step also has one just before its end.
    const length = data.ends[step] - data.starts[step];
    rows.push([dateAt(data.ends[step] - Math.min(0.001, length / 2)), ...lanes.map(bar)]);
    if (data.starts[step + 1] > data.ends[step]) rows.push([dateAt(data.ends[step]), ...lanes.map(() => null)]);
  }
  return rows;
}

function laneText(quantity, { mean, low, high }, step) {
  const text = quantity.text(mean[step]);
  if (mean[step] === null || !(low || high)) return text;
  if (low && high) return `${text} (${quantity.text(low[step])} to ${quantity.text(high[step])})`;
  return `${text} (at worst ${quantity.text((low ?? high)[step])})`;
}

// Below a second, dygraphs would leave out the hour and the minute.
function timeAxisLabel(date, granularity, options) {
  if (granularity >= Dygraph.Granularity.SECONDLY) return Dygraph.dateAxisLabelFormatter(date, granularity, options);
  return clockText((date - data.originMs) / 1000);
}

class Chart {
  constructor(quantity, section) {
    const { total, cpus } = data[quantity.key];
    this.quantity = quantity;
    this.cpus = cpus;
    this.lines = [{ name: "all", colour: totalColour, lane: total }];
    const hasCpus = cpus.length > 1 && cpus.some((lane) => lane.mean.some((mean) => mean !== null));
    if (hasCpus && !data.hasHeatMap) {
      const line = (lane, i) => ({ name: `CPU ${data.cpus[i]}`, colour: lineColours[i], lane });
      this.lines.unshift(...cpus.map(line));
    }
    if (hasCpus && data.hasHeatMap) {
      const mean = data.starts.map((_, step) => this.extremeOf(this.worstCpu(step, 0, cpus.length), step));
      this.lines.unshift({ name: `${quantity.worst}est CPU`, colour: lineColours[5], lane: { mean } });
    }
    this.legend = section.querySelector("h2").appendChild(element("span", { className: "legend" }));
    this.plot = section.appendChild(element("div", { className: "plot" }));
    this.graph = new Dygraph(this.plot, chartRows(this.lines.map((line) => line.lane)), {
      labels: ["time", ...this.lines.map((line) => line.name)],
      colors: this.lines.map((line) => line.colour),
      series: { all: { strokeWidth: 1.6 } },
      dateWindow: [dateAt(0).getTime(), dateAt(data.ends.at(-1)).getTime()],
      customBars: true,
      fillAlpha: 0.3,
      includeZero: true,
      legend: "never",
      highlightCircleSize: 0,
      interactionModel: {},
      gridLineColor: "#e6eaf0",
      axisLineColor: "#aab2bf",
      axes: {
        x: { axisLabelWidth: 90, pixelsPerLabel: 110, axisLabelFormatter: timeAxisLabel },
        y: { axisLabelWidth: 52, pixelsPerLabel: 22 },
      },
    });
    if (hasCpus && data.hasHeatMap) this.heat = section.appendChild(element("div", { className: "heat" }));
    this.showValues(null);
  }

  extremeOf(index, step) {
    const lane = this.cpus[index];
    return (lane[this.quantity.worst] ?? lane.mean)[step];
  }

  // The index of the worst among those from `first` to before `end`.
  worstCpu(step, first, end) {
    const sign = this.quantity.worst === "low" ? -1 : 1;
    const badness = (index) => (this.extremeOf(index, step) ?? -sign * Infinity) * sign;
    let worst = first;
    for (let index = first + 1; index < end; index++) if (badness(index) > badness(worst)) worst = index;
    return worst;
  }

  xOf(seconds) {
    return this.graph.toDomXCoord(data.originMs + 1000 * seconds);
  }

  secondsAt(clientX) {
    const x = clientX - this.plot.getBoundingClientRect().left;
    return (this.graph.toDataXCoord(x) - data.originMs) / 1000;
  }

  // Without a step, only the names. `event` tells which row of the heat map is pointed at.
  showValues(step, event) {
    const shown = [...this.lines];
    if (this.canvas && step !== null && event.target === this.canvas) {
      const { height, clientHeight } = this.canvas;
      const row = Math.min(Math.max(Math.floor((event.offsetY / clientHeight) * height), 0), height - 1);
      const [first, end] = [row, row + 1].map((edge) => Math.ceil((edge * this.cpus.length) / height));
      const index = this.worstCpu(step, first, end);
      shown.push({ name: `CPU ${data.cpus[index]}`, colour: lineColours[0], lane: this.cpus[index] });
    }
    const entries = shown.map(({ name, colour, lane }) => {
      const value = step === null ? "" : `: ${laneText(this.quantity, lane, step)}`;
      return element("span", { textContent: name + value, style: `color: ${colour}` });
    });
    this.legend.replaceChildren(step === null ? "" : clockText(data.starts[step]), ...entries);
  }

  // Steps and CPUs can share a pixel. The worst of them colours it, so no spike is lost.
  drawHeatMap(showsMeans) {
    if (!this.heat) return;
    const { worst, text } = this.quantity;
    const rows = this.cpus.map((lane) => (showsMeans ? lane.mean : lane[worst] ?? lane.mean));
    let [least, most] = [worst === "low" ? Infinity : 0, -Infinity];
    for (const row of rows) {
      for (const value of row) if (value !== null) [least, most] = [Math.min(least, value), Math.max(most, value)];
    }
    const area = this.graph.getArea();
    const [width, height] = [Math.max(Math.round(area.w), 1), Math.min(rows.length, mostHeatRows)];
    const xAt = (seconds) => Math.min(Math.round(this.xOf(seconds) - area.x), width);
    const lefts = data.starts.map((start) => Math.min(xAt(start), width - 1));
    const rights = data.ends.map((end, step) => Math.max(xAt(end), lefts[step] + 1));
    const shades = new Int16Array(width * height).fill(-1);
    rows.forEach((row, index) => {
      const line = Math.floor((index * height) / rows.length) * width;
      row.forEach((value, step) => {
        if (value === null) return;
        const shade = 255 * (ratio(worst === "low" ? most - value : value, most - least) ?? 0);
        for (let x = line + lefts[step]; x < line + rights[step]; x++) shades[x] = Math.max(shades[x], shade);
      });
    });
    const palette = Array.from({ length: 256 }, (_, shade) => [...blend(heatStops, shade / 255), 255]);
    const image = new ImageData(width, height);
    const colours = new Uint32Array(Uint8Array.from(palette.flat()).buffer);
    const pixels = new Uint32Array(image.data.buffer);
    shades.forEach((shade, at) => (pixels[at] = shade < 0 ? 0 : colours[shade]));

    const shownHeight = height * Math.max(Math.floor(96 / height), 2);
    const style = `margin-left: ${area.x}px; width: ${width}px; height: ${shownHeight}px`;
    this.canvas = element("canvas", { width, height, style });
    this.canvas.getContext("2d").putImageData(image, 0, 0);
    const ends = worst === "low" ? [most, least] : [least, most];
    const cpuLabel = (cpu, top) => element("span", { textContent: `CPU ${cpu}`, style: `top: ${top}px` });
    this.heat.replaceChildren(
      this.canvas,
      cpuLabel(data.cpus[0], 0),
      cpuLabel(data.cpus.at(-1), shownHeight - 15),
      element("p", { className: "hint" }, ...colourScale(heatStops, ...ends.map((end) => text(end))), "; hatched is unknown"),
    );
  }
}

// A quantity that is unknown or always zero gets a sentence in place of its chart.
function makeCharts(container) {
  const isZero = ({ mean, high = mean }) => high.every((value) => value === 0);
  const charts = [];
  for (const quantity of quantities) {
    const { key, name, unit, remark, absence } = quantity;
    const hadNone = key.startsWith("nmi") && data[key] && isZero(data[key].total);
    if (!absence && (!data[key] || hadNone)) continue;
    const words = !data[key] ? `unknown: ${absence}` : hadNone ? "none in this run" : unit + remark;
    const heading = element("h2", {}, name, element("span", { className: "hint", textContent: words }));
    const section = container.appendChild(element("section", { id: key }, heading));
    if (data[key] && !hadNone) charts.push(new Chart(quantity, section));
  }
  return charts;
}
