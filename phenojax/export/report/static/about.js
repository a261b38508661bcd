// Where the results come from, and what their words mean.

const VERDICTS = new Map([
  ["failed", ["failed", "The scan has no results. Its message says why."]],
  ["check", ["to check", "A flag puts the whole scan in doubt. Look at its picture."]],
  ["minor", ["with minor flags", "A flag puts one trait or some organs in doubt."]],
  ["ok", ["ok", "No check raised a doubt. That is no proof: look at some of these too."]],
]);

function showOrigin() {
  const { version, finished, model, earlier_settings: earlier = [] } = content.run;
  byId("origin").textContent = [
    counted(scans.length, "scan"),
    model
      ? `labelled by ${model.crop ?? "a"} model ${String(model.hash ?? "").slice(0, 8)}`
      : "labels from the files",
    finished?.slice(0, 10),
    version && `version ${version}`,
  ]
    .filter(Boolean)
    .join(" \u00b7 ");
  const simulated = distinct(
    [content.run, ...earlier].flatMap((run) => run.model?.simulated_only ?? []),
  );
  byId("simulated").hidden = !simulated.length;
  byId("simulated").textContent =
    `This model learned these organs from simulated plants only, and was checked on simulated plants only: ` +
    `${simulated.map(spoken).join(", ")}. Compare their traits with real plants before you rely on them.`;
}

function showAbout() {
  const flagRows = [...plantFlags].map(([flag, { meaning, remedy }]) => [
    flagBadge(flag, plantFlags),
    withoutTicks(meaning),
    withoutTicks(remedy),
  ]);
  const traitRows = [...plantTraits, ...seasonTraits].map((trait) => [
    trait.name,
    withoutTicks(trait.method),
    trait.checkedOn,
  ]);
  byId("about").replaceChildren(
    element("h2", {}, "Verdicts"),
    plainTable(
      ["Verdict", "Meaning"],
      [...VERDICTS].map(([verdict, [, meaning]]) => [verdictBadge(verdict), meaning]),
    ),
    element("h2", {}, "Flags in this run"),
    flagRows.length ? plainTable(["Flag", "Meaning", "What to do"], flagRows) : "None.",
    element("h2", {}, "Traits"),
    element(
      "p",
      {},
      "An empty cell could not be measured. Traits are measured on all points; the pictures show a few thousand.",
    ),
    plainTable(["Column", "Method", "Checked on"], traitRows),
    element("h2", {}, "The run"),
    element("pre", {}, JSON.stringify(content.run, null, 2)),
  );
}
