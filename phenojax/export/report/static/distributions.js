// One trait's distribution, over all plants or by a sheet column.

const FEWEST_IN_HISTOGRAM = 30;

function setUpDistributions() {
  const dates = distinct(scans.map((scan) => scan.date).filter(Boolean)).sort();
  setChoices(byId("spread-trait"), traitChoices(plantTraits));
  setChoices(byId("spread-by"), columnChoices("nothing"), likelyGrouping());
  // Each plant counts once unless the reader asks for more: its scans are not replicates.
  const last = seasons.length ? [["last", "each plant's last"]] : [];
  setChoices(byId("spread-when"), [...last, ["all", "all"], ...dates.map((date) => [date, date])]);
  byId("spread-when").parentElement.hidden = dates.length < 2;
  byId("spread-by").addEventListener("change", ({ target }) => {
    if (target.value === "date") byId("spread-when").value = "all";
  });
}

function scansAt(chosen, when) {
  if (when === "all") return chosen;
  if (when !== "last") return chosen.filter((scan) => scan.date === when);
  // If a plant's last scan failed, a younger one must not stand in for it.
  const earlier = new Set(
    [...histories(scans).values()].flatMap((history) => history.slice(0, -1)),
  );
  return chosen.filter((scan) => !earlier.has(scan));
}

function showDistributions(chosen) {
  const trait = plantTraits.find(({ name }) => name === byId("spread-trait").value);
  const [holder, column] = [byId("spread-chart"), byId("spread-by").value];
  const considered = scansAt(chosen, byId("spread-when").value);
  const items = considered
    .map((scan) => ({ scan, name: scan.file, value: scan.cells.get(trait?.name) }))
    .filter((item) => !isEmpty(item.value));
  const asBoxes = column || items.length < FEWEST_IN_HISTOGRAM;
  const missing = considered.length - items.length;
  byId("spread-order").parentElement.hidden = !column;
  byId("spread-note").textContent = [
    `${counted(items.length, "scan")} shown${missing ? `; ${missing} failed or without this trait` : ""}.`,
    asBoxes && items.length ? "Boxes span the quartiles. Click a point to open its scan." : "",
    trait ? withoutTicks(trait.method) : "",
  ].join(" ");
  holder.hidden = !items.length;
  if (!items.length) return;
  if (asBoxes)
    return plotBoxes(holder, items, trait, column, byId("spread-order").value === "median");
  const marker = { color: ONE_COLOUR, line: { color: "white", width: 1 } };
  const nbinsx = Math.min(60, Math.ceil(3 * Math.sqrt(items.length)) + 4);
  const bars = {
    type: "histogram",
    x: items.map((item) => item.value),
    nbinsx,
    marker,
    hoverinfo: "x+y",
  };
  return plot(holder, [bars], {
    xaxis: axis(titleOf(trait)),
    yaxis: axis("scans"),
  });
}
