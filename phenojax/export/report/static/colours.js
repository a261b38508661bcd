// Colours of classes, organs and marks, and the legend that explains them.

// Hue, saturation and lightness. Lightness differs too, for readers who mix up red and green.
const CLASS_COLOURS = new Map([
  ["leaf", [125, 38, 54]],
  ["stem", [33, 55, 48]],
  ["main_stem", [16, 55, 30]],
  ["bud", [46, 100, 50]],
  ["boll", [282, 60, 52]],
  ["flower", [335, 90, 66]],
  ["pod", [255, 70, 62]],
  ["background", [0, 0, 84]],
  ["unlabelled", [210, 12, 58]],
]);
const MARK_COLOURS = {
  height: "#1f2a24",
  centreline: "#0057ff",
  junction: "#00c8e0",
  flagged: "#e00000",
};
const GOLDEN_ANGLE = 137.508;

const cssColour = ([hue, saturation, lightness]) =>
  `hsl(${Math.round(hue + 360) % 360},${saturation}%,${Math.round(lightness)}%)`;
const spoken = (name) => name.replaceAll("_", " ").replaceAll("|", " or ");

function classColour(name) {
  const ownHue = 170 + ([...name].reduce((sum, letter) => sum + letter.codePointAt(0), 0) % 8) * 10;
  return CLASS_COLOURS.get(name.split("|")[0]) ?? [ownHue, 65, 48];
}

/** Organs of a class differ in shade, or with `byOrgan` in hue, which shows merges and splits. */
function organColour(name, organ, byOrgan) {
  const [hue, saturation, lightness] = classColour(name);
  if (!organ) return byOrgan ? [0, 0, Math.max(lightness, 55)] : [hue, saturation, lightness];
  const turn = (organ * GOLDEN_ANGLE) % 360;
  if (byOrgan) return [turn, 70, 42 + 9 * (organ % 3)];
  return [hue + 8 * ((organ % 3) - 1), saturation, lightness + (turn - 180) / 18];
}

/** By the byte that a point keeps of its organ's id. */
function layerColours(name, byOrgan) {
  return Array.from({ length: 256 }, (_, organ) => cssColour(organColour(name, organ, byOrgan)));
}

function legendItems(classNames) {
  const swatch = (name) => element("i", { style: `background:${cssColour(classColour(name))}` });
  const mark = (sign, colour, label) =>
    element("span", {}, element("b", { style: `color:${colour}` }, sign), label);
  return [
    ...classNames.map((name) => element("span", {}, swatch(name), spoken(name))),
    mark("\u2501", MARK_COLOURS.centreline, "main-stem centreline"),
    mark("\u25c6", MARK_COLOURS.junction, "branch junction"),
    mark("\u25cb", MARK_COLOURS.height, "counted organ"),
    mark("\u25cb", MARK_COLOURS.flagged, "flagged organ"),
  ];
}
