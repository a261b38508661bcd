// The tabs, and the filters that apply to all of them.

const TABS = {
  scans: showScans,
  pictures: showPictures,
  distributions: showDistributions,
  growth: showGrowth,
  about: showAbout,
};
const choice = { tab: "scans", verdict: null };

function searchText(scan) {
  scan.searchText ??= ["file", "flags", "message", ...sheetColumns]
    .map((column) => scan.cells.get(column))
    .join("\n")
    .normalize()
    .toLowerCase();
  return scan.searchText;
}

function filteredScans() {
  const words = byId("search").value.normalize().toLowerCase().split(/\s+/).filter(Boolean);
  const [flag, column, value] = ["flag", "filter-column", "filter-value"].map(
    (id) => byId(id).value,
  );
  return scans.filter(
    (scan) =>
      (!choice.verdict || scan.verdict === choice.verdict) &&
      (!flag || scan.flags.includes(flag)) &&
      (!column || groupOf(scan, column) === value) &&
      words.every((word) => searchText(scan).includes(word)),
  );
}

function refresh(changes = {}) {
  Object.assign(choice, changes);
  for (const button of byId("tabs").children) {
    button.setAttribute("aria-selected", button.dataset.tab === choice.tab);
    byId(button.dataset.tab).hidden = button.dataset.tab !== choice.tab;
  }
  for (const button of byId("verdicts").children)
    button.setAttribute("aria-pressed", button.value === choice.verdict);
  const chosen = filteredScans();
  byId("count").textContent = `${formatted(chosen.length)} of ${counted(scans.length, "scan")}`;
  TABS[choice.tab](chosen);
}

function setUpFilters() {
  for (const [value, [words, title]] of VERDICTS) {
    const count = scans.filter((scan) => scan.verdict === value).length;
    const onclick = () => refresh({ verdict: choice.verdict === value ? null : value });
    const properties = { className: `badge ${value}`, value, title, onclick };
    if (count)
      byId("verdicts").append(element("button", properties, `${formatted(count)} ${words}`));
  }
  const raised = groupBy(
    scans.flatMap((scan) => scan.flags),
    (flag) => flag,
  );
  setChoices(byId("flag"), [
    ["", "any flag"],
    ...[...raised].map(([flag, all]) => [flag, `${flag} (${all.length})`]),
  ]);
  byId("flag").hidden = !raised.size;
  setChoices(byId("filter-column"), columnChoices("filter by\u2026"));
  byId("filter-column").hidden = !sheetColumns.length;
  byId("filter-column").addEventListener("change", ({ target }) => {
    setChoices(
      byId("filter-value"),
      valuesOf(target.value).map((value) => [value, value]),
    );
    byId("filter-value").hidden = !target.value;
  });
}

showOrigin();
setUpFilters();
setUpDistributions();
setUpGrowth();
for (const button of byId("tabs").children)
  button.onclick = () => refresh({ tab: button.dataset.tab });
for (const select of document.querySelectorAll("select"))
  select.addEventListener("change", () => refresh());
byId("search").oninput = () => refresh();
refresh();
