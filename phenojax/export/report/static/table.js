// A table that sorts by any column. A column has `title` and `value(row)`, and may have
// `show(row)`, `hint` and `className`.

const TABLE_PAGE = 100;

class SortableTable {
  constructor(holder, columns, onChoose) {
    Object.assign(this, { holder, columns, onChoose, sortedBy: null, direction: 1 });
  }

  /** Ties keep their order, and empty cells come last in both directions. */
  sorted(rows) {
    if (!this.sortedBy) return rows;
    const { value } = this.sortedBy;
    return [...rows].sort((first, second) => {
      const [a, b] = [value(first), value(second)];
      if (isEmpty(a) || isEmpty(b)) return isEmpty(a) - isEmpty(b);
      return this.direction * (typeof a === "number" ? a - b : naturally(a, b));
    });
  }

  show(rows) {
    this.rows = rows;
    showPaged(this.holder, this.sorted(rows), TABLE_PAGE, (page) => {
      const head = element(
        "thead",
        {},
        element(
          "tr",
          {},
          this.columns.map((column) => this.heading(column)),
        ),
      );
      const body = element(
        "tbody",
        {},
        page.map((row) => this.line(row)),
      );
      return element("div", { className: "scroll" }, element("table", {}, head, body));
    });
  }

  sortBy(column) {
    this.direction = column === this.sortedBy ? -this.direction : 1;
    this.sortedBy = column;
    const { scrollLeft } = this.holder.firstChild;
    this.show(this.rows);
    this.holder.firstChild.scrollLeft = scrollLeft;
    this.holder.querySelector("[aria-sort] button").focus({ preventScroll: true });
  }

  heading(column) {
    const button = element("button", { onclick: () => this.sortBy(column) }, column.title);
    const cell = element(
      "th",
      { className: column.className ?? "", title: column.hint ?? "" },
      button,
    );
    if (column === this.sortedBy)
      cell.setAttribute("aria-sort", this.direction > 0 ? "ascending" : "descending");
    return cell;
  }

  line(row) {
    const cells = this.columns.map(({ value, show, className = "" }) =>
      element("td", { className }, show ? show(row) : formatted(value(row))),
    );
    const line = element("tr", { tabIndex: 0 }, cells);
    line.onclick = () => this.onChoose(row, line);
    line.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      line.click();
    };
    return line;
  }
}

const textColumn = (name) => ({ title: name, value: (row) => row.cells.get(name) });

function traitColumn(trait) {
  const hint = `${trait.name}: ${withoutTicks(trait.method)}`;
  return { ...textColumn(trait.name), title: titleOf(trait), hint, className: "number" };
}

function flagColumn(meanings) {
  return {
    title: "flags",
    className: "wrap",
    value: (row) => row.cells.get("message") || row.flags.join(" "),
    show: (row) => [
      ...row.flags.map((flag) => flagBadge(flag, meanings)),
      row.cells.get("message"),
    ],
  };
}
