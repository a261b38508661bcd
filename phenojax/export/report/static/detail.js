// One scan in full: picture, 3D view, flags, traits and organs.

const opened = { scan: null, preview: null, chosen: null, timer: null };

async function openScan(scan) {
  clearTimeout(opened.timer);
  Object.assign(opened, { scan, preview: null, chosen: null });
  const list = scanTable.sorted(filteredScans());
  const at = list.indexOf(scan);
  byId("scan-title").replaceChildren(verdictBadge(scan.verdict), " ", scan.file);
  byId("scan-place").textContent = [
    scan.cells.get("cloud"),
    at >= 0 && `${at + 1} of ${list.length}`,
  ]
    .filter(Boolean)
    .join(" \u00b7 ");
  for (const [id, neighbour] of [
    ["previous", list[at - 1]],
    ["next", list[at + 1]],
  ]) {
    Object.assign(byId(id), { disabled: !neighbour, onclick: () => openScan(neighbour) });
  }
  const explained = (flag) =>
    element("p", {}, flagBadge(flag, plantFlags), flagText(plantFlags.get(flag)));
  byId("scan-flags").replaceChildren(
    element("p", {}, scan.cells.get("message")),
    ...scan.flags.map(explained),
  );
  byId("scan-facts").replaceChildren(factsOf(scan));
  if (!byId("scan").open) byId("scan").showModal();

  const preview = scan.preview && (await loadPreview(scan.preview));
  if (opened.scan !== scan) return; // the reader has moved on
  opened.preview = preview;
  byId("views").hidden = !preview?.layers.length;
  if (scan.preview && !preview)
    byId("scan-flags").append(
      element("p", { className: "notice" }, byId("no-pictures").textContent),
    );
  showOrgans(preview?.organs ?? []);
  drawViews();
}

function factsOf(scan) {
  const facts = [
    ...plantTraits.map((trait) => [titleOf(trait), trait.name]),
    ...[...sheetColumns, "scale_source"].map((column) => [column, column]),
  ].filter(([, column]) => !isEmpty(scan.cells.get(column)));
  const line = ([title, column]) =>
    element(
      "tr",
      {},
      element("th", {}, title),
      element("td", { className: "number" }, formatted(scan.cells.get(column))),
    );
  return element("table", {}, facts.map(line));
}

function drawViews() {
  const { scan, preview, chosen } = opened;
  if (!preview?.layers.length || !byId("scan").open) return;
  const options = { byOrgan: byId("by-organ").checked, chosen, annotated: true };
  byId("scan-legend").replaceChildren(
    ...legendItems(options.byOrgan ? [] : preview.layers.map((layer) => layer.name).sort()),
  );
  drawPicture(byId("picture"), scan, preview, options);
  // The picture shows first, and a reader who flips through scans does not wait for each 3D view.
  clearTimeout(opened.timer);
  byId("turning").style.opacity = 0.3;
  opened.timer = setTimeout(async () => {
    await showTurning(byId("turning"), scan, preview, options);
    byId("turning").style.opacity = 1;
  }, 200);
}

function showOrgans(organs) {
  const rows = organs.map((organ) => ({
    organ,
    cells: new Map(Object.entries(organ)),
    flags: organ.flags ?? [],
  }));
  const columns = [
    textColumn("organ"),
    { ...textColumn("instance"), className: "number" },
    ...measuredIn(rows, content.traits.organ).map(traitColumn),
    flagColumn(organFlags),
  ];
  const pointOut = ({ organ }, line) => {
    byId("organs").querySelector(".chosen")?.classList.remove("chosen");
    line.classList.add("chosen");
    opened.chosen = organ;
    drawViews();
  };
  byId("organs").hidden = !rows.length;
  new SortableTable(byId("organs"), columns, pointOut).show(
    rows.sort((a, b) => b.flags.length - a.flags.length),
  );
}

byId("close").onclick = () => byId("scan").close();
byId("by-organ").onchange = drawViews;
window.addEventListener("resize", drawViews);
document.addEventListener("keydown", ({ key, altKey }) => {
  const button = { ArrowLeft: "previous", ArrowRight: "next" }[key];
  if (button && !altKey && byId("scan").open) byId(button).click();
});
