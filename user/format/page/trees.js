// Each step has trees of processes, causes and stacks, as flat lists that page_data.cpp writes.
const nodeFields = ["weight", "thinned", "clockedNs", "cycles"];
const processFields = [...nodeFields, "cpuNs", "lostNs"];

function newNode(label) {
  const sums = { weight: 0, thinned: 0, clockedNs: 0, cycles: 0, cpuNs: 0, lostNs: 0 };
  const [name, detail, pid, isKernel] = data.labels[label];
  return { name, detail, pid, isKernel, children: new Map(), ...sums };
}

// Returns the root of one tree that sums those of the range.
function sumTrees(trees, range, fields = nodeFields) {
  const root = newNode(0);
  for (let step = range.first; step <= range.last; step++) {
    const list = trees[step];
    const nodes = [];
    for (let at = 0; at < list.length; at += 2 + fields.length) {
      const siblings = nodes[list[at]]?.children;
      const label = list[at + 1];
      if (siblings && !siblings.has(label)) siblings.set(label, newNode(label));
      const node = siblings ? siblings.get(label) : root;
      for (let i = 0; i < fields.length; i++) node[fields[i]] += list[at + 2 + i];
      nodes.push(node);
    }
  }
  return root;
}

const heaviestChildren = (node) => [...node.children.values()].sort((a, b) => b.weight - a.weight);
const mhzOf = (node) => ratio(1000 * node.cycles, node.clockedNs);
