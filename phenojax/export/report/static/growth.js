// Plants over the season: growth curves, fruit counts, shedding and growth rates.

const MILLISECONDS_A_DAY = 864e5;
const fruitTrait = plantTraits.find((trait) => trait.name === "fruiting_form_count");
const firstDates = new Map(
  [...histories(scans)].map(([plant, history]) => [plant, history[0].date]),
);
const seasonTable = new SortableTable(
  byId("seasons"),
  [textColumn("plant"), ...seasonTraits.map(traitColumn), flagColumn(seasonFlags)],
  (season) => openScan(season.scan),
);

function setUpGrowth() {
  const rates = seasonTraits.filter(({ name }) => !["scan_count", "span_days"].includes(name));
  const grouping = likelyGrouping(GROUP_COLOURS.length) || (groupColours("plant").apart && "plant");
  setChoices(byId("growth-trait"), traitChoices(plantTraits));
  setChoices(byId("growth-by"), columnChoices("nothing"), grouping || likelyGrouping());
  setChoices(byId("season-trait"), traitChoices(rates.length ? rates : seasonTraits));
  const possible = seasons.length > 0 && plantTraits.length > 0;
  byId("no-growth").hidden = possible;
  byId("growth-parts").hidden = !possible;
}

function showGrowth(chosen) {
  if (byId("growth-parts").hidden) return;
  const [plants, column] = [histories(chosen), byId("growth-by").value];
  const shown = seasons
    .map((season) => ({ ...season, scan: plants.get(season.cells.get("plant"))?.at(-1) }))
    .filter((season) => season.scan);
  seasonTable.show(shown);

  plotCurves(
    byId("growth-chart"),
    plants,
    plantTraits.find(({ name }) => name === byId("growth-trait").value),
    column,
  );
  byId("growth-note").textContent =
    `One line for each of ${counted(plants.size, "plant")}. Click a point to open its scan.` +
    (column && !groupColours(column).apart
      ? " There are too many groups to colour: pick one with the filter above."
      : "");

  const bearsFruit = fruitTrait && !isAllZero(fruitTrait);
  byId("fruit-chart").hidden = !bearsFruit;
  if (bearsFruit)
    plotCurves(
      byId("fruit-chart"),
      plants,
      { ...fruitTrait, label: "buds + flowers + bolls" },
      column,
    );

  const trait = seasonTraits.find(({ name }) => name === byId("season-trait").value);
  const items = shown
    .map(({ scan, cells }) => ({ scan, name: scan.plant, value: cells.get(trait.name) }))
    .filter((item) => !isEmpty(item.value));
  plotBoxes(byId("season-chart"), items, trait, column);
  const unfinished = shown.filter((season) => season.flags.includes("season_unfinished")).length;
  byId("season-note").textContent =
    `${items.length} of ${counted(shown.length, "plant")} have this trait. ${withoutTicks(trait.method)}` +
    (unfinished
      ? ` No shedding rate yet for ${counted(unfinished, "plant")}, whose last scan has buds or no bolls.`
      : "");
}

function plotCurves(holder, plants, trait, column) {
  const inDays = byId("growth-time").value === "days";
  const time = (scan) =>
    inDays
      ? (Date.parse(scan.date) - Date.parse(firstDates.get(scan.plant))) / MILLISECONDS_A_DAY
      : scan.date;
  const colours = groupColours(column);
  const curves = [...plants.values()]
    .map((history) => history.filter((scan) => !isEmpty(scan.cells.get(trait.name))))
    .filter((history) => history.length);
  const groups = groupBy(curves, (history) =>
    colours.apart ? groupOf(history.at(-1), column) : "",
  );
  const crowded = curves.length > 40;
  const traces = [...groups.keys()].sort(naturally).map((group) => {
    // One trace a group, with a gap after each plant: a trace a plant would be slow.
    const points = groups.get(group).flatMap((history) => [...history, null]);
    const each = (read) => points.map((scan) => scan && read(scan));
    return {
      type: "scatter",
      mode: "lines+markers",
      name: label(group, 24),
      x: each(time),
      y: each((scan) => scan.cells.get(trait.name)),
      customdata: each((scan) => scan.rank),
      text: each((scan) =>
        labelLines(
          scan.plant,
          column !== "plant" && column && groupOf(scan, column),
          scan.date,
          formatted(scan.cells.get(trait.name)),
        ),
      ),
      hoverinfo: "text",
      cliponaxis: false,
      line: { color: `${colours.of(group)}${crowded ? "80" : ""}`, width: crowded ? 0.8 : 2 },
      marker: { color: colours.of(group), size: crowded ? 3 : 7 },
    };
  });
  return plot(holder, traces, {
    showlegend: Boolean(colours.apart),
    legend: { title: { text: label(column, 24) } },
    xaxis: axis(inDays ? "days since the plant's first scan" : "date", {
      type: inDays ? "linear" : "date",
    }),
    yaxis: axis(titleOf(trait), { rangemode: "tozero" }),
  });
}
