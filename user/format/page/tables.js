// The top processes and the causes of lost time, in a range.
const shownProcesses = 10;
const shownCulprits = 3;
const causeTitles = {
  throttled: "throttled by a quota",
  waiting: "waiting for a CPU",
  irq: "hard interrupts",
  softirq: "softirqs",
  nmi: "NMIs",
  steal: "steal",
  slow_clock: "a slow clock",
};

// Each column is [heading, the text of a row's cell, whether that is words and not a number].
function table(columns, rows) {
  const line = (tag, textOf) => {
    const cell = (column) => element(tag, { textContent: textOf(column), className: column[2] ? "words" : "" });
    return element("tr", {}, ...columns.map(cell));
  };
  const body = rows.map((row) => line("td", ([, textOf]) => textOf(row)));
  return element("table", {}, element("thead", {}, line("th", ([heading]) => heading)), element("tbody", {}, ...body));
}

function processesView(range) {
  if (!data.hasTasks && !data.hasSamples) return [hint("This run has no figures per process; record with --by process.")];
  const root = sumTrees(data.processes, range, processFields);
  if (root.weight === 0) return [hint("Nothing ran in this range.")];
  const rows = heaviestChildren(root).slice(0, shownProcesses);
  if (root.children.size > rows.length || root.thinned > 0) {
    const other = { ...newNode(0), name: "[other]" };
    for (const field of processFields) other[field] = Math.max(rows.reduce((rest, row) => rest - row[field], root[field]), 0);
    rows.push(other);
  }
  const measuredNs = 1e9 * sumOver(range, (step) => data.measured[step]);
  const columns = [
    ["PID", (row) => (row.pid < 0 ? "" : row.pid)],
    ["Command", (row) => row.name, true],
    rows.some((row) => row.detail) && ["Cgroup", (row) => row.detail, true],
    ["CPU time", (row) => durationText(row.cpuNs)],
    ["CPU%", (row) => numberText(ratio(100 * row.cpuNs, measuredNs))],
    ["Freq", (row) => (row.name === "[other]" ? "" : mhzText(mhzOf(row)))],
    data.lost && ["Lost", (row) => durationText(row.lostNs)],
  ];
  const view = [table(columns.filter(Boolean), rows)];
  if (!data.hasTasks) view.push(hint("These times come from samples."));
  if (root.thinned > 0) view.push(hint("The least busy of each step were thinned into [other], so a row may read low."));
  return view;
}

function causesView(range) {
  if (!data.lost) return [hint(`Unknown: ${lostTimeRemedy}`)];
  const wantedNs = 1e9 * sumOver(range, (step) => data.wanted[step]);
  if (wantedNs === 0) return [hint("Nothing wanted a CPU in this range.")];
  const root = sumTrees(data.causes, range, causeFields);
  const rows = heaviestChildren(root).filter((cause) => cause.weight > 0);
  if (root.thinned > 0) rows.push({ ...newNode(0), name: "[other]", weight: root.thinned });
  const mark = (node) => (node.estimated > 0 ? "~" : "");
  const timeText = (node) => mark(node) + durationText(node.weight);
  const shareText = (node) => mark(node) + percentText(node.weight, wantedNs);
  // Culprits are read a moment after their cause, so they can be a little ahead of it.
  const culpritText = (node, cause) =>
    `${node.name}${node.detail ? ` (${node.detail})` : ""} ${mark(node)}${durationText(Math.min(node.weight, cause.weight))}`;
  const columns = [
    ["Cause", (row) => causeTitles[row.name] ?? row.name, true],
    ["Time", timeText],
    ["Share", shareText],
    ["Main culprits", (row) => heaviestChildren(row).slice(0, shownCulprits).map((node) => culpritText(node, row)).join(", "), true],
  ];
  const summary = `The tasks wanted ${durationText(wantedNs)} of CPU and lost ${shareText(root)} of it.`;
  const view = [element("p", { textContent: summary })];
  if (rows.length > 0) view.push(table(columns, rows));
  if (data.unknownCauses.length > 0) {
    view.push(hint(`Not measured: ${data.unknownCauses.map((name) => causeTitles[name]).join(", ")}.`));
  }
  return view;
}
