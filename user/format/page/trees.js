// Each step has trees of processes, causes and stacks, as flat lists that page_data.cpp writes.
// A node is its parent, label, weight, thinned weight, ms with a known clock and MHz, and then the
// fields of its kind.
const commonNumbers = 6;
const processFields = ["cpuNs", "lostNs"];
const causeFields = ["estimated"];

function newNode(label) {
  const [name, detail, pid, isKernel, isInlined] = data.labels[label];
  return { name, detail, pid, isKernel, isInlined, children: new Map(),
    weight: 0, thinned: 0, clockedMs: 0, kilocycles: 0, cpuNs: 0, lostNs: 0, estimated: 0 };
}

// Returns the root of one tree that sums those of the range.
function sumTrees(trees, range, fields = []) {
  const root = newNode(0);
  for (let step = range.first; step <= range.last; step++) {
    const list = trees[step];
    const nodes = [];
    for (let at = 0; at < list.length; at += commonNumbers + fields.length) {
      const siblings = nodes[list[at]]?.children;
      const label = list[at + 1];
      if (siblings && !siblings.has(label)) siblings.set(label, newNode(label));
      const node = siblings ? siblings.get(label) : root;
      node.weight += list[at + 2];
      node.thinned += list[at + 3];
      node.clockedMs += list[at + 4];
      node.kilocycles += list[at + 4] * list[at + 5];
      for (let i = 0; i < fields.length; i++) node[fields[i]] += list[at + commonNumbers + i];
      nodes.push(node);
    }
  }
  return root;
}

const heaviestChildren = (node) => [...node.children.values()].sort((a, b) => b.weight - a.weight);
const mhzOf = (node) => ratio(node.kilocycles, node.clockedMs);
