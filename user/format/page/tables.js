// The top processes and the causes of lost time, in a range.
const shownProcesses = 10;
const shownCulprits = 3;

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
    const other = { name: "[other]", detail: "", pid: -1 };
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
    ["Freq", (row) => mhzText(mhzOf(row))],
    data.lost && ["Lost", (row) => durationText(row.lostNs)],
  ];
  const view = [table(columns.filter(Boolean), rows)];
  if (!data.hasTasks) view.push(hint("These times come from samples."));
  if (root.thinned > 0) view.push(hint(`${durationText(root.thinned)} was thinned into [other], so a row may read low.`));
  return view;
}

function causesView(range) {
  return [hint(`Unknown: ${quantities.at(-1).absence}`)];
}
