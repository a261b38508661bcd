// The results, as rows whose cells are Maps: a sheet's column may have any name, even `__proto__`.

const content = JSON.parse(document.getElementById("content").textContent);
const naturally = new Intl.Collator("en", { numeric: true }).compare;
const isEmpty = (cell) => cell === null || cell === undefined || cell === "";
const distinct = (values) => [...new Set(values)];

function flagTable(flags) {
  return new Map(flags.map((flag) => [flag.name, flag]));
}
const plantFlags = flagTable(content.flags.plant);
const organFlags = flagTable(content.flags.organ);
const seasonFlags = flagTable(content.flags.series);
const SEVERITIES = ["check", "minor", "ok"];
const severityOf = (flag) => plantFlags.get(flag).severity;

function rowsOf({ columns, rows }) {
  return rows.map((row) => {
    const cells = new Map(columns.map((name, at) => [name, row[at]]));
    return { cells, flags: (cells.get("flags") || "").split(";").filter(Boolean) };
  });
}

/** Worst first. */
const scans = rowsOf(content.plants).map((row, rank) => ({
  ...row,
  rank,
  file: row.cells.get("file"),
  plant: row.cells.get("plant") || null,
  date: /^\d{4}-\d\d-\d\d$/.test(row.cells.get("date")) ? row.cells.get("date") : null,
  flags: row.flags.sort(
    (a, b) => SEVERITIES.indexOf(severityOf(a)) - SEVERITIES.indexOf(severityOf(b)),
  ),
  verdict: content.verdicts[rank],
  preview: content.previews[rank],
}));
const seasons = rowsOf(content.series);

const hasValues = (rows, column) => rows.some((row) => !isEmpty(row.cells.get(column)));
const measuredIn = (rows, traits) => traits.filter((trait) => hasValues(rows, trait.name));
const sheetColumns = content.sheetColumns.filter((column) => hasValues(scans, column));
// What a breeder looks at first comes first, and organs that no plant has come last.
const LEADING =
  /^(plant_height|main_stem_length|stem_diameter)_mm$|^(branch|leaf|pod|bud|flower|boll)_count$/;
const isAllZero = ({ name }) => !scans.some((scan) => scan.cells.get(name));
const prominence = (trait) => (isAllZero(trait) ? 0 : LEADING.test(trait.name) ? 2 : 1);
const plantTraits = measuredIn(scans, content.traits.plant).sort(
  (a, b) => prominence(b) - prominence(a),
);
const seasonTraits = measuredIn(seasons, content.traits.series);

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const groupOf = (scan, column) => (column ? scan.cells.get(column) || "(empty)" : "all");
const valuesOf = (column) => distinct(scans.map((scan) => groupOf(scan, column))).sort(naturally);

/** Each named plant's scans, by date. */
function histories(someScans) {
  const dated = someScans.filter((scan) => scan.plant && scan.date);
  return groupBy(
    dated.sort((a, b) => naturally(a.date, b.date)),
    (scan) => scan.plant,
  );
}

/** The sheet column that most likely names lines or treatments, or "" if none does. */
function likelyGrouping(mostGroups = Infinity) {
  const named = /genotype|germplasm|^line|accession|cultivar|variety|treatment/i;
  const divides = (column) => valuesOf(column).length > 1 && valuesOf(column).length <= mostGroups;
  const asked = (content.run.group_by ?? []).filter((column) => sheetColumns.includes(column));
  return [...asked, ...sheetColumns.filter((column) => named.test(column))].find(divides) ?? "";
}

function titleOf({ label, unit }) {
  return unit && unit !== "count" && !label.endsWith("per day") ? `${label} (${unit})` : label;
}

function formatted(cell) {
  if (typeof cell !== "number") return cell ?? "";
  const size = Math.abs(cell);
  const digits = Number.isInteger(cell) || size >= 100 ? 0 : size >= 10 ? 1 : 2;
  const text = cell.toFixed(digits);
  // Thin spaces, since a comma is the decimal mark for many readers.
  return size < 1e4 ? text : text.replace(/\B(?=(\d{3})+$)/g, "\u202f");
}

const counted = (count, noun) => `${formatted(count)} ${noun}${count === 1 ? "" : "s"}`;
