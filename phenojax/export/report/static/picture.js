// The plant from the side, with its measurements drawn on. A plain canvas, because a browser allows
// only a few WebGL views at once and a page shows dozens of plants.

const SMALLEST_LABELLED = 150; // pixels; smaller pictures get no numbers and no organ marks

/** `options` may hold `byOrgan`, `annotated`, and `chosen`, an organ to point out. */
function drawPicture(canvas, scan, preview, options = {}) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const ratio = Math.max(window.devicePixelRatio, width < SMALLEST_LABELLED ? 2 : 1);
  Object.assign(canvas, { width: width * ratio, height: height * ratio });
  const pen = canvas.getContext("2d");
  pen.scale(ratio, ratio);
  pen.font = "12px system-ui, sans-serif";
  pen.textAlign = "center";
  if (!preview?.layers.length) {
    pen.fillStyle = "#5f6b64";
    pen.fillText("no picture", width / 2, height / 2);
    return;
  }
  const labelled = width >= SMALLEST_LABELLED;
  const view = sideView(preview, width, height, labelled);
  drawPoints(pen, preview, view, options.byOrgan);
  if (preview.top) drawHeight(pen, scan, preview, view, labelled);
  const centreline = preview.centreline?.map(view.place);
  if (centreline)
    stroke(pen, centreline, MARK_COLOURS.centreline, labelled ? 0.7 * view.mark : 0.7);
  const notable = (organ) => options.annotated || organ.organ !== "leaf" || organ.flags?.length;
  if (labelled) drawOrgans(pen, preview.organs.filter(notable), view, options.chosen);
  if (centreline && options.annotated) annotateStem(pen, scan, centreline, width);
  canvas.dataset.drawn = "true";
}

/** The horizontal direction in which the plant is widest, so that the least of it is hidden. */
function widestAngle(preview) {
  let [n, sx, sy, xx, xy, yy] = [0, 0, 0, 0, 0, 0];
  for (const { x, y } of preview.layers.filter((layer) => layer.name !== "background")) {
    for (let at = 0; at < x.length; at++) {
      n += 1;
      sx += x[at];
      sy += y[at];
      xx += x[at] * x[at];
      xy += x[at] * y[at];
      yy += y[at] * y[at];
    }
  }
  return Math.atan2(2 * (n * xy - sx * sy), n * (xx - yy) - sx * sx + sy * sy) / 2;
}

function sideView(preview, width, height, labelled) {
  const angle = widestAngle(preview);
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  let [left, right, low, high] = [Infinity, -Infinity, Infinity, -Infinity];
  const include = (x, y, z) => {
    left = Math.min(left, cos * x + sin * y);
    right = Math.max(right, cos * x + sin * y);
    low = Math.min(low, z);
    high = Math.max(high, z);
  };
  for (const { x, y, z } of preview.layers) x.forEach((_, at) => include(x[at], y[at], z[at]));
  if (preview.top) for (const z of [0, preview.top[2]]) include(preview.top[0], preview.top[1], z);
  const [margin, gutter] = labelled ? [0.04 * height, 24] : [2, 3];
  const scale = Math.min(
    (width - 2 * margin - gutter) / (right - left || 1),
    (height - 2 * margin) / (high - low || 1),
  );
  const across = (x, y) => (width + gutter) / 2 + (cos * x + sin * y - (left + right) / 2) * scale;
  const down = (z) => height / 2 - (z - (low + high) / 2) * scale;
  return {
    across,
    down,
    place: ([x, y, z]) => [across(x, y), down(z)],
    depth: (x, y) => cos * y - sin * x,
    rulerAt: (width - gutter - (right - left) * scale) / 2 + 0.6 * gutter,
    dot: Math.max(0.7, Math.min(width, height) / 150),
    mark: Math.min(width, height) > 300 ? 3 : 1.8,
  };
}

function drawPoints(pen, preview, view, byOrgan) {
  const dots = [];
  for (const { name, x, y, z, organs } of preview.layers) {
    const colours = layerColours(name, byOrgan);
    // Leaves and the pot would hide what is counted, so they are always drawn behind it.
    const tier = name === "background" ? 0 : name === "leaf" || name === "unlabelled" ? 1 : 2;
    const size = view.dot * (tier === 2 ? 0.75 : 1);
    x.forEach((_, at) => {
      const [across, down] = [view.across(x[at], y[at]), view.down(z[at])];
      dots.push({
        tier,
        size,
        across,
        down,
        depth: view.depth(x[at], y[at]),
        colour: colours[organs[at]],
      });
    });
  }
  dots.sort((a, b) => a.tier - b.tier || b.depth - a.depth);
  let current;
  for (const { size, across, down, colour } of dots) {
    if (colour !== current) pen.fillStyle = current = colour;
    pen.fillRect(across - size / 2, down - size / 2, size, size);
  }
}

function drawHeight(pen, scan, preview, view, labelled) {
  const [x, ground, top] = [view.rulerAt, view.down(0), view.place(preview.top)];
  const tick = labelled ? 4 : 1.5;
  const colour = MARK_COLOURS.height;
  stroke(
    pen,
    [
      [x, ground],
      [x, top[1]],
    ],
    colour,
    labelled ? 1.2 : 0.6,
  );
  for (const y of [ground, top[1]])
    stroke(
      pen,
      [
        [x - tick, y],
        [x + tick, y],
      ],
      colour,
      1,
    );
  if (!labelled) return;
  const base = view.place(preview.centreline?.[0] ?? preview.top);
  pen.setLineDash([3, 3]);
  stroke(pen, [[x, top[1]], top], colour, 0.7);
  stroke(
    pen,
    [
      [x, ground],
      [base[0], ground],
    ],
    colour,
    0.7,
  );
  pen.setLineDash([]);
  const millimetres = scan.cells.get("plant_height_mm");
  pen.save();
  pen.translate(x - 5, (ground + top[1]) / 2);
  pen.rotate(-Math.PI / 2);
  pen.fillStyle = colour;
  pen.fillText(
    isEmpty(millimetres) ? "height (no scale)" : `height ${formatted(millimetres)} mm`,
    0,
    0,
  );
  pen.restore();
}

function annotateStem(pen, scan, centreline, width) {
  const notes = [
    ["diameter", "stem_diameter_mm", centreline[0]],
    ["main stem", "main_stem_length_mm", centreline[centreline.length >> 2]],
  ];
  let lowest = Infinity;
  for (const [words, column, [x, y]] of notes) {
    if (isEmpty(scan.cells.get(column))) continue;
    const text = `${words} ${formatted(scan.cells.get(column))} mm`;
    const left = Math.min(x + 40, width - pen.measureText(text).width - 6);
    lowest = Math.min(y, lowest - 18);
    stroke(
      pen,
      [
        [x + 4, y],
        [left - 3, lowest],
      ],
      MARK_COLOURS.centreline,
      0.7,
    );
    Object.assign(pen, {
      textAlign: "left",
      fillStyle: MARK_COLOURS.centreline,
      strokeStyle: "white",
      lineWidth: 4,
    });
    pen.strokeText(text, left, lowest + 4);
    pen.fillText(text, left, lowest + 4);
  }
}

function drawOrgans(pen, organs, view, chosen) {
  for (const organ of organs) {
    const [x, y] = view.place(organ.at);
    const isBranch = organ.organ === "branch";
    const size = view.mark * (isBranch ? 2 : organ.organ === "leaf" ? 0.9 : 1.6);
    pen.beginPath();
    if (isBranch) {
      for (const [dx, dy] of [
        [1, 0],
        [0, 1],
        [-1, 0],
        [0, -1],
      ])
        pen.lineTo(x + dx * size, y + dy * size);
      pen.closePath();
      pen.fillStyle = MARK_COLOURS.junction;
      pen.fill();
    } else {
      pen.arc(x, y, size, 0, 2 * Math.PI);
    }
    pen.strokeStyle = organ.flags?.length ? MARK_COLOURS.flagged : MARK_COLOURS.height;
    pen.lineWidth = view.mark * (organ.flags?.length ? 0.55 : 0.35);
    pen.stroke();
  }
  if (chosen) {
    pen.beginPath();
    pen.arc(...view.place(chosen.at), 18, 0, 2 * Math.PI);
    Object.assign(pen, { strokeStyle: "black", lineWidth: 3 }).stroke();
  }
}

function stroke(pen, vertices, colour, width) {
  pen.beginPath();
  for (const [x, y] of vertices) pen.lineTo(x, y);
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineJoin: "round" }).stroke();
}
