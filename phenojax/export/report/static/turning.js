// The 3D view of one plant.

const TURNING_TOOLS = [["toImage", "pan3d", "tableRotation", "resetCameraDefault3d"]];

function showTurning(holder, scan, preview, options) {
  const traces = [
    ...preview.layers.map((layer) => pointTrace(layer, preview, options)),
    ...markTraces(preview),
  ];
  const angle = widestAngle(preview); // starts as the picture beside it
  const eye = { x: 1.8 * Math.sin(angle), y: -1.8 * Math.cos(angle), z: 0.4 };
  const scene = {
    ...trueShape(traces),
    dragmode: "turntable",
    camera: { eye, center: { z: -0.08 } },
  };
  for (const name of ["xaxis", "yaxis", "zaxis"]) {
    Object.assign(scene[name], {
      title: { text: preview.scaled ? "mm" : "", font: { size: 11 } },
      showticklabels: preview.scaled,
      tickfont: { size: 10 },
      nticks: 6,
      showspikes: false,
      zeroline: false,
    });
  }
  const layout = { scene, margin: { l: 0, r: 0, t: 0, b: 0 }, uirevision: scan.rank + 1 };
  return plot(holder, traces, layout, { modeBarButtons: TURNING_TOOLS });
}

function pointTrace(layer, preview, { byOrgan, chosen }) {
  const { name, x, y, z } = layer;
  const colours = layerColours(name, byOrgan);
  const owners = ownersOf(layer, preview.organs);
  const texts = new Map(
    distinct(owners).map((organ) => [organ, organ ? organText(organ) : label(spoken(name))]),
  );
  const marker = {
    size: name === "leaf" ? 2.6 : 2,
    color: owners.map((organ, at) =>
      chosen && organ === chosen ? "black" : colours[layer.organs[at]],
    ),
    opacity: name.includes("stem") ? 0.5 : 1, // the centreline runs inside
  };
  const text = owners.map((organ) => texts.get(organ));
  return { type: "scatter3d", mode: "markers", x, y, z, marker, text, hoverinfo: "text" };
}

/** Each point's organ, if it has one. Points keep one byte of the id, so the nearest match is taken. */
function ownersOf({ x, y, z, organs: bytes }, organs) {
  const grouped = organs.filter((organ) => organ.organ !== "branch");
  const byByte = groupBy(grouped, (organ) => ((organ.instance - 1) % 255) + 1);
  return Array.from(bytes, (byte, at) => {
    const distance = (organ) =>
      Math.hypot(organ.at[0] - x[at], organ.at[1] - y[at], organ.at[2] - z[at]);
    return byByte.get(byte)?.reduce((a, b) => (distance(a) <= distance(b) ? a : b));
  });
}

function organText(organ) {
  const traits = content.traits.organ.filter((trait) => !isEmpty(organ[trait.name]));
  return labelLines(
    `${spoken(organ.organ)} ${organ.instance}`,
    ...traits.map((trait) => `${titleOf(trait)}: ${formatted(organ[trait.name])}`),
    organ.flags?.join(", "),
  );
}

function markTraces({ centreline, top, organs }) {
  const through = (places) => {
    const [x, y, z] = [0, 1, 2].map((at) => places.map((place) => place[at]));
    return { type: "scatter3d", x, y, z };
  };
  const line = (places, color, width) => ({
    ...through(places),
    mode: "lines",
    line: { color, width },
    hoverinfo: "skip",
  });
  const traces = centreline ? [line(centreline, MARK_COLOURS.centreline, 8)] : [];
  if (top) {
    const [x, y] = centreline?.[0] ?? top;
    traces.push(line([[x, y, 0], [x, y, top[2]], top], MARK_COLOURS.height, 2));
  }
  const branches = organs.filter((organ) => organ.organ === "branch");
  const junctions = {
    ...through(branches.map((branch) => branch.at)),
    mode: "markers",
    marker: { symbol: "diamond", size: 5, color: MARK_COLOURS.junction },
    text: branches.map(organText),
    hoverinfo: "text",
  };
  return branches.length ? [...traces, junctions] : traces;
}

/** Equal units on all axes, with the longest side filling the view whatever the plant's shape. */
function trueShape(traces) {
  const ranges = ["x", "y", "z"].map((name) => {
    const values = traces.flatMap((trace) => [...trace[name]]);
    return [Math.min(...values), Math.max(...values)];
  });
  const margin = 0.03 * Math.max(...ranges.map(([low, high]) => high - low)) || 1;
  const [xaxis, yaxis, zaxis] = ranges.map(([low, high]) => ({
    range: [low - margin, high + margin],
  }));
  const sides = [xaxis, yaxis, zaxis].map(({ range }) => range[1] - range[0]);
  const [x, y, z] = sides.map(
    (side) => side / Math.max(Math.hypot(sides[0], sides[1]), sides[2] / 1.2),
  );
  return { xaxis, yaxis, zaxis, aspectmode: "manual", aspectratio: { x, y, z } };
}
