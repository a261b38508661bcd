// The two lists of scans: the table and the wall of pictures.

const CARDS_A_PAGE = 60;
const awaitedPictures = new WeakMap(); // canvas to scan
const wallClasses = new Set();

const pictureWatcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting || !target.isConnected) pictureWatcher.unobserve(target);
      if (isIntersecting) fillPicture(target, awaitedPictures.get(target));
    }
  },
  { rootMargin: "200px" },
);

function lazyPicture(scan) {
  if (!scan.preview) return null;
  const canvas = element("canvas");
  awaitedPictures.set(canvas, scan);
  pictureWatcher.observe(canvas);
  return canvas;
}

async function fillPicture(canvas, scan) {
  const preview = await loadPreview(scan.preview);
  if (!canvas.clientWidth) return;
  drawPicture(canvas, scan, preview);
  for (const layer of preview?.layers ?? []) wallClasses.add(layer.name);
  byId("wall-legend").replaceChildren(...legendItems([...wallClasses].sort()));
}

// Settings such as `unit` and `up` matter less than the traits, so they come after them.
const SETTINGS =
  /^(unit|scale|up|split|point_[ab]|distance_mm|pot_diameter_mm|base_offset_mm|crop_box)$/;
const scanTable = new SortableTable(
  byId("scans"),
  [
    {
      ...textColumn("file"),
      className: "pinned",
      show: (scan) =>
        element("div", { className: "name" }, lazyPicture(scan), element("span", {}, scan.file)),
    },
    {
      title: "verdict",
      hint: "Worst first",
      value: (scan) => scan.rank,
      show: (scan) => verdictBadge(scan.verdict),
    },
    flagColumn(plantFlags),
    ...plantTraits.filter((trait) => trait.name === "confidence").map(traitColumn),
    ...sheetColumns.filter((column) => !SETTINGS.test(column)).map(textColumn),
    ...plantTraits.filter((trait) => trait.name !== "confidence").map(traitColumn),
    ...sheetColumns.filter((column) => SETTINGS.test(column)).map(textColumn),
  ],
  (scan) => openScan(scan),
);
scanTable.sortedBy = scanTable.columns[1];

function showScans(chosen) {
  pictureWatcher.disconnect();
  scanTable.show(chosen);
}

function showPictures(chosen) {
  pictureWatcher.disconnect();
  const pictured = scanTable.sorted(chosen).filter((scan) => scan.preview);
  const failed = chosen.length - pictured.length;
  byId("wall-note").textContent = failed ? `Not shown: ${counted(failed, "failed scan")}.` : "";
  showPaged(byId("wall"), pictured, CARDS_A_PAGE, (page) =>
    element("div", { className: "cards" }, page.map(card)),
  );
}

function card(scan) {
  const counts = ["leaf", "branch", "pod", "bud", "flower", "boll"]
    .filter((organ) => scan.cells.get(`${organ}_count`))
    .map((organ) => `${organ}\u00a0${scan.cells.get(`${organ}_count`)}`);
  return element(
    "button",
    { className: "card", onclick: () => openScan(scan) },
    lazyPicture(scan),
    element("b", {}, scan.file),
    element("span", { className: "quiet" }, counts.join(" \u00b7 ")),
    element(
      "span",
      {},
      verdictBadge(scan.verdict),
      scan.flags.map((flag) => flagBadge(flag, plantFlags)),
    ),
  );
}
