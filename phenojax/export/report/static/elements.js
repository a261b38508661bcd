// Small parts of the page. Text only ever enters as text nodes and properties, never as markup.

const byId = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => !isEmpty(child)));
  return made;
}

/** `choices` are pairs of value and label. */
function setChoices(select, choices, chosen) {
  select.replaceChildren();
  for (const [value, label] of choices)
    select.add(new Option(label, value, false, value === chosen));
}

const traitChoices = (traits) => traits.map((trait) => [trait.name, titleOf(trait)]);
const columnChoices = (none) => [["", none], ...sheetColumns.map((column) => [column, column])];
const withoutTicks = (text) => text.replaceAll("`", "");
const verdictBadge = (verdict) => element("span", { className: `badge ${verdict}` }, verdict);

const flagText = ({ meaning, remedy }) => withoutTicks(`${meaning} What to do: ${remedy}`);

function flagBadge(name, meanings) {
  const flag = meanings.get(name);
  return element(
    "span",
    { className: `badge flag ${flag?.severity ?? "minor"}`, title: flag ? flagText(flag) : "" },
    name,
  );
}

function plainTable(headings, rows) {
  const row = (tag, cells) =>
    element(
      "tr",
      {},
      cells.map((cell) => element(tag, {}, cell)),
    );
  return element(
    "table",
    {},
    row("th", headings),
    rows.map((cells) => row("td", cells)),
  );
}

/** Shows a long list a page at a time. `render` makes the element for one page's items. */
function showPaged(holder, items, pageSize, render, page = 0) {
  const first = page * pageSize;
  const last = Math.min(first + pageSize, items.length);
  const button = (label, to, disabled) => {
    const onclick = () => {
      showPaged(holder, items, pageSize, render, to);
      holder.scrollIntoView({ block: "nearest" });
    };
    return element("button", { disabled, onclick }, label);
  };
  const pager = element(
    "div",
    { className: "pager", hidden: items.length <= pageSize },
    button("Previous", page - 1, page === 0),
    `${first + 1} to ${last} of ${formatted(items.length)}`,
    button("Next", page + 1, last === items.length),
  );
  holder.replaceChildren(render(items.slice(first, last)), pager);
}
