// The flame graph of a range, with the callers on top. Width is weight and colour is Freq.
const frameHeight = 17;
const narrowestFrame = 0.001; // of the whole width
const flameStops = [[125, 175, 240], [240, 225, 160], [245, 135, 95]];

// The frames to draw when `path`, from the root on, is zoomed into.
function layOutFlames(path) {
  const whole = path.at(-1).weight;
  const frames = path.map((node, depth) => ({ node, depth, left: 0, width: 1 }));
  frames.forEach((frame, depth) => (frame.caller = frames[depth - 1]));
  for (let next = path.length - 1; next < frames.length; next++) {
    const caller = frames[next];
    const callees = [...caller.node.children.values()].filter((node) => node.weight >= whole * narrowestFrame);
    callees.sort((a, b) => (a.name < b.name ? -1 : 1));
    if (caller.node.thinned >= whole * narrowestFrame) {
      const detail = "calls too small to keep in so long a run";
      callees.push({ ...newNode(0), name: "[thinned]", detail, weight: caller.node.thinned });
    }
    let left = caller.left;
    for (const node of callees) {
      frames.push({ node, caller, depth: caller.depth + 1, left, width: node.weight / whole });
      left += node.weight / whole;
    }
  }
  return frames;
}

function pathTo(frame) {
  const path = [];
  for (let at = frame; at; at = at.caller) path.push(at.node);
  return path.reverse();
}

// The colour scale spans at least a tenth of the speed, so that noise does not look like a
// difference.
function flameMhzRange(frames) {
  const speeds = frames.filter((frame) => frame.width >= 0.01).map((frame) => mhzOf(frame.node)).filter(Boolean);
  if (speeds.length === 0) return null;
  const [slow, fast] = [Math.min(...speeds), Math.max(...speeds)];
  const margin = Math.max(0.1 * fast - (fast - slow), 0) / 2;
  return [slow - margin, fast + margin];
}

function drawFlames(path) {
  const frames = layOutFlames(path);
  const speeds = flameMhzRange(frames);
  const boxes = document.createDocumentFragment();
  for (const frame of frames) {
    const { node, depth, left, width } = frame;
    const mhz = mhzOf(node);
    const colour = mhz && speeds ? blend(flameStops, (mhz - speeds[0]) / (speeds[1] - speeds[0])) : [215, 219, 225];
    const name = node.name + (node.isKernel ? "_[k]" : node.isInlined ? "_[i]" : "");
    const amount = data.sampleOn ? `${node.weight} ${data.sampleOn}` : durationText(node.weight);
    const figures = `${amount}, ${percentText(node.weight, path[0].weight)}, Freq ${mhzText(mhz)}`;
    boxes.append(element("div", {
      className: "frame",
      textContent: name,
      title: [name, node.detail, figures].filter(Boolean).join("\n"),
      style: `left: ${100 * left}%; width: ${100 * width}%; top: ${depth * frameHeight}px; background: rgb(${colour})`,
      onclick: () => drawFlames(pathTo(frame)),
    }));
  }
  byId("flames").replaceChildren(boxes);
  byId("flames").style.height = `${(frames.at(-1).depth + 1) * frameHeight}px`;
  byId("flame-key").replaceChildren(
    `Width is ${data.sampleOn ? `the count of ${data.sampleOn}` : "CPU time"}. Click to zoom. `,
    data.hasStacks ? "" : "Add -g for whole call stacks. ",
    ...(speeds ? colourScale(flameStops, mhzText(speeds[0]), `${mhzText(speeds[1])} MHz`) : []),
  );
}

function showFlames(range) {
  const root = Object.assign(sumTrees(data.stacks, range), { name: "all" });
  if (root.weight > 0) return drawFlames([root]);
  const remedy = "This run has no samples; use `corebusy profile -g` or `corebusy record -g`.";
  byId("flames").replaceChildren(hint(data.hasSamples ? "Nothing was sampled in this range." : remedy));
  byId("flames").style.height = "";
  byId("flame-key").replaceChildren();
}
