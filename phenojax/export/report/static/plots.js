// What all the plotly charts share.

const GROUP_COLOURS = [
  "#0072b2",
  "#e69f00",
  "#009e73",
  "#cc79a7",
  "#d55e00",
  "#56b4e9",
  "#6a3d9a",
  "#8c6d31",
  "#b3b300",
  "#444444",
];
const ONE_COLOUR = "#2f7d55";
const TOOLS = [["toImage", "zoom2d", "pan2d", "resetScale2d"]];

/** plotly reads tags and links in every label, so all text passes through here. */
function label(text, longest = 60) {
  const letters = [...String(text)];
  const short =
    letters.length > longest ? `${letters.slice(0, longest - 1).join("")}\u2026` : letters.join("");
  return short.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

const labelLines = (...lines) =>
  lines
    .filter(Boolean)
    .map((line) => label(line))
    .join("<br>");
const axis = (title, more = {}) => ({
  title: { text: label(title), standoff: 10 },
  automargin: true,
  zeroline: false,
  gridcolor: "#e8ece9",
  exponentformat: "power",
  ...more,
});

/** A trace's `customdata` holds scans' ranks, and a click on such a point opens the scan. */
async function plot(holder, traces, layout, config = {}) {
  if (document.readyState === "loading") {
    await new Promise((done) => document.addEventListener("DOMContentLoaded", done));
  }
  if (!window.Plotly) document.head.append(element("script", {}, byId("plotly").textContent));
  const font = { family: "system-ui, sans-serif", size: 13, color: "#1f2a24" };
  await Plotly.react(
    holder,
    traces,
    {
      font,
      margin: { l: 60, r: 20, t: 30, b: 50 },
      hovermode: "closest",
      showlegend: false,
      ...layout,
    },
    // The tools are listed, because plotly's own choice has a button that uploads the data.
    {
      responsive: true,
      displaylogo: false,
      modeBarButtons: TOOLS,
      toImageButtonOptions: { scale: 3 },
      ...config,
    },
  );
  holder.removeAllListeners("plotly_click");
  holder.on("plotly_click", ({ points }) => {
    const scan = scans[points[0].customdata];
    if (scan) openScan(scan);
  });
}

/** A group keeps its colour under every filter. Too many groups share one. */
function groupColours(column) {
  const values = valuesOf(column);
  const apart = column && values.length <= GROUP_COLOURS.length;
  return { apart, of: (group) => (apart ? GROUP_COLOURS[values.indexOf(group)] : ONE_COLOUR) };
}

function median(values) {
  const sorted = Float64Array.from(values).sort();
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** A box for each group, with its points. `items` have `scan`, `name` and `value`. */
function plotBoxes(holder, items, trait, column, byMedian = false) {
  const groups = [...groupBy(items, (item) => groupOf(item.scan, column))].map(
    ([name, members]) => ({
      name,
      members,
      middle: median(members.map((item) => item.value)),
    }),
  );
  groups.sort((a, b) => (byMedian && b.middle - a.middle) || naturally(a.name, b.name));
  const colours = groupColours(column);
  // Groups stand at numbered places, or plotly would read `007` as a number and `1-2` as a date.
  const placed = groups.flatMap(({ name, members }, place) =>
    members.map((item) => ({ ...item, group: name, place })),
  );
  const traces = [...groupBy(placed, (item) => colours.of(item.group))].map(
    ([colour, members]) => ({
      type: "box",
      x: members.map((item) => item.place),
      y: members.map((item) => item.value),
      customdata: members.map((item) => item.scan.rank),
      text: members.map((item) =>
        labelLines(item.name, column && item.group, formatted(item.value)),
      ),
      hoverinfo: "text",
      hoveron: "points",
      boxpoints: "all",
      pointpos: 0,
      jitter: 0.5,
      width: 0.6,
      marker: { color: colour, size: items.length > 300 ? 4 : 7, opacity: 0.75 },
      line: { color: colour, width: 1.2 },
      fillcolor: `${colour}22`,
    }),
  );
  const roomy = groups.length <= 12;
  const named = [...groups.entries()].filter(
    ([place]) => place % Math.ceil(groups.length / 110) === 0,
  );
  const xaxis = axis(column, {
    tickvals: named.map(([place]) => place),
    ticktext: named.map(
      ([, { name, members }]) => label(name, 24) + (roomy ? `<br>n = ${members.length}` : ""),
    ),
    tickfont: { size: roomy ? 13 : 10 },
    range: [-0.8, groups.length - 0.2],
    showgrid: false,
  });
  return plot(holder, traces, { xaxis, yaxis: axis(titleOf(trait)) });
}
