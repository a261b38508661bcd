// The 3D view of one plant.

function showTurning(holder, scan, preview, { byOrgan, chosen }) {
  const traces = preview.layers.map(({ name, x, y, z, organs }) => {
    const colours = Array.from({ length: 256 }, (_, id) => cssColour(organColour(name, id, byOrgan)));
    const marker = { size: name === "leaf" ? 2.6 : 2, color: Array.from(organs, (id) => colours[id]) };
    return { type: "scatter3d", mode: "markers", x, y, z, marker, hoverinfo: "skip" };
  });
  const line = (vertices, color, width) =>
    traces.push({ ...through(vertices), mode: "lines", line: { color, width }, hoverinfo: "skip" });
  if (preview.centreline) line(preview.centreline, MARK_COLOURS.centreline, 7);
  if (preview.top) {
    const [x, y] = preview.centreline?.[0] ?? preview.top;
    line([[x, y, preview.ground], [x, y, preview.top[2]], preview.top], MARK_COLOURS.height, 2);
  }
  if (preview.organs.length) traces.push(organMarks(preview.organs, chosen));

  const side = (title) => ({
    title: { text: preview.scaled ? title : "" },
    showticklabels: preview.scaled,
    tickfont: { size: 10 },
    showspikes: false,
    zeroline: false,
  });
  const angle = widestAngle(preview); // starts as the picture beside it
  const eye = { x: 2.3 * Math.sin(angle), y: -2.3 * Math.cos(angle), z: 0.6 };
  const scene = { aspectmode: "data", dragmode: "turntable", camera: { eye }, xaxis: side("mm"), yaxis: side("mm"), zaxis: side("mm") };
  const layout = { scene, margin: { l: 0, r: 0, t: 0, b: 0 }, uirevision: scan.rank + 1 };
  return plot(holder, traces, layout, { modeBarButtons: [["toImage", "pan3d", "tableRotation", "resetCameraLastSave3d"]] });
}

function through(places) {
  const [x, y, z] = [0, 1, 2].map((at) => places.map((place) => place[at]));
  return { type: "scatter3d", x, y, z };
}

function organMarks(organs, chosen) {
  const isBranch = (organ) => organ.organ === "branch";
  const colour = (organ) => MARK_COLOURS[organ.flags?.length ? "flagged" : isBranch(organ) ? "junction" : "height"];
  const describe = (organ) =>
    labelLines(
      `${className(organ.organ)} ${organ.instance}`,
      ...content.traits.organ.map((t) => !isEmpty(organ[t.name]) && `${titleOf(t)}: ${formatted(organ[t.name])}`),
      organ.flags?.join(", "),
    );
  return {
    ...through(organs.map((organ) => organ.at)),
    mode: "markers",
    marker: {
      symbol: organs.map((organ) => (isBranch(organ) ? "diamond" : "circle-open")),
      size: organs.map((organ) => (organ === chosen ? 40 : organ.organ === "leaf" ? 7 : 11)),
      color: organs.map(colour),
      opacity: 1,
    },
    text: organs.map(describe),
    hoverinfo: "text",
  };
}
