// Tables that sort and filter, and show their rows a few at a time.

const FIRST_ROWS = 12;
const MORE_ROWS = 200;

const NUMBER_FORMATS = {
  count: (value) => value.toLocaleString("en", { maximumFractionDigits: 1 }),
  seconds: (value) => `${value.toFixed(value < 10 ? 2 : 1)} s`,
  score: (value) => value.toFixed(1),
  bar: (value) => `${value.toFixed(value < 10 ? 1 : 0)}%`,
};

// A cell is a value, a value and its error, or a value with a query of its own.
function valueOf(cell, style) {
  if (Array.isArray(cell) && style !== "steps") return cell[0];
  return cell?.query ? cell.value : cell;
}

// Controls would cover most of so small a picture.
function addClip(parent, src) {
  const button = add(parent, "button", { className: "plain", title: "Play or pause" });
  const clip = add(button, "video", { src, loop: true, muted: true, playsInline: true });
  button.onclick = () => (clip.paused ? clip.play() : clip.pause());
}

function fillCell(parent, cell, style) {
  const value = valueOf(cell, style);
  if (value === null) return;
  if (style === "class") addClass(parent, value);
  else if (style === "steps") for (const label of value) addClass(parent, label).className = "step";
  else if (style === "strip") addStrip(parent, value);
  else if (style === "clip") addClip(parent, value);
  else parent.append(NUMBER_FORMATS[style]?.(value) ?? value);
  if (style === "bar") addText(parent, "span", "", "meter").style.setProperty("--share", `${value}%`);
  if (Array.isArray(cell) && style !== "steps" && cell[1] !== null) {
    addText(parent, "span", ` ± ${NUMBER_FORMATS[style](cell[1])}`, "muted");
  }
}

function addRow(body, { cells, query }, columns) {
  const line = add(body, "tr");
  columns.forEach(([, style], place) => {
    const cell = addText(line, "td", "", style);
    const own = cells[place]?.query ?? (place === 0 && query);
    fillCell(own ? addFigure(cell, own) : cell, cells[place], style);
  });
  if (!query) return;
  line.style.cursor = "pointer";
  line.onclick = (event) => event.target.closest("button, canvas") || showMoments(query);
}

function keyOf(row, place, style) {
  const value = valueOf(row.cells[place], style);
  return style === "class" ? className(value) : value;
}

function compare(a, b) {
  if (typeof a === "string") return a.localeCompare(b, "en", { numeric: true });
  return (a ?? -Infinity) - (b ?? -Infinity) || 0;
}

function addTable(parent, { columns, rows, caption }) {
  if (caption) addText(parent, "h3", caption);
  if (!rows.length) return addText(parent, "p", "None.", "muted");
  const properties = { type: "search", placeholder: "Filter", ariaLabel: "Filter the rows" };
  const filter = add(parent, "input", { ...properties, hidden: rows.length <= 2 * FIRST_ROWS });
  const table = add(addText(parent, "div", "", "scroll"), "table");
  const head = add(add(table, "thead"), "tr");
  const body = add(table, "tbody");
  const more = addText(parent, "button", "", "more");
  let limit = FIRST_ROWS;

  const wordsOf = (row) =>
    columns.map(([, style], at) => (["text", "class"].includes(style) ? keyOf(row, at, style) : ""));
  function refresh() {
    const wanted = filter.value.toLowerCase();
    const kept = wanted ? rows.filter((row) => wordsOf(row).join(" ").toLowerCase().includes(wanted)) : rows;
    body.replaceChildren();
    for (const row of kept.slice(0, limit)) addRow(body, row, columns);
    more.hidden = kept.length <= limit;
    more.textContent = `Show more (${limit} of ${kept.length.toLocaleString("en")} are shown)`;
  }

  columns.forEach(([title, style], place) => {
    const header = addText(head, "th", "", style);
    addText(header, "button", title, "plain").onclick = () => {
      const sign = header.ariaSort === "descending" ? 1 : -1;
      for (const other of head.children) other.ariaSort = null;
      header.ariaSort = sign > 0 ? "ascending" : "descending";
      rows.sort((a, b) => sign * compare(keyOf(a, place, style), keyOf(b, place, style)));
      refresh();
    };
  });
  filter.oninput = refresh;
  more.onclick = () => {
    limit += MORE_ROWS;
    refresh();
  };
  refresh();
}

function addMatrix(parent, { caption, band, classes, cells }) {
  const details = add(parent, "details");
  addText(details, "summary", `The whole matrix: ${caption}`);
  addText(details, "p", "Each true action (row) by what it was taken for, in % of its frames.", "muted");
  const table = addText(addText(details, "div", "", "scroll"), "table", "", "matrix");
  const head = add(add(table, "thead"), "tr");
  for (const title of ["", ...classes.map(className)]) addText(head, "th", title);
  const shares = new Map(cells.map(([truth, label, share]) => [`${truth} ${label}`, share]));
  const body = add(table, "tbody");
  for (const truth of classes) {
    const line = add(body, "tr");
    addClass(add(line, "th"), truth);
    for (const label of classes) {
      const cell = add(line, "td");
      const share = shares.get(`${truth} ${label}`) ?? 0;
      if (share < 0.5) continue;
      cell.style.background = `rgb(70 140 220 / ${0.7 * share}%)`;
      const figure = addFigure(cell, { band, truth, label });
      figure.textContent = Math.round(share);
      figure.style.color = "inherit";
    }
  }
}

// One action's figures for each video or person. A row of `times` starts with name, band and class.
function addComparison(parent, { heading, videos, times }) {
  const actions = new Map(times.map(([, band, label]) => [`${band} ${label}`, [band, label]]));
  const sorted = [...actions.values()].sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  const choice = add(addText(parent, "p", "Action: "), "select", { ariaLabel: "Action" });
  for (const [band, label] of sorted) addText(choice, "option", titleOf({ band, label }));
  const holder = add(parent, "div");
  const columns = [[heading, "text"], ["Share", "bar"], ["Total", "seconds"], ["Times", "count"], ["Mean", "seconds"]];
  choice.onchange = () => {
    const [band, label] = sorted[choice.selectedIndex];
    const own = times.filter((row) => row[1] === band && row[2] === label);
    const figures = new Map(own.map(([name, , , ...rest]) => [name, rest]));
    const rows = videos.map(([name, indices]) => ({
      cells: [name, ...(figures.get(name) ?? [0, 0, 0, null])],
      query: { band, label, videos: indices },
    }));
    holder.replaceChildren();
    addTable(holder, { columns, rows });
  };
  if (!sorted.length) return;
  const longest = times.reduce((best, row) => (row[4] > best[4] ? row : best));
  choice.selectedIndex = sorted.findIndex(([band, label]) => band === longest[1] && label === longest[2]);
  choice.onchange();
}
