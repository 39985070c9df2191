// Putting the page together.

const PARTS = {
  table: addTable,
  matrix: addMatrix,
  comparison: addComparison,
  curves: addCurves,
  process: addProcess,
};

function addHeader(header) {
  addText(header, "h1", page.title);
  addText(header, "p", page.subtitle, "muted");
  for (const warning of page.warnings) addText(header, "p", warning, "warning").role = "alert";
  if (page.lead) addText(header, "p", page.lead, "lead");
  const tiles = addText(header, "div", "", "tiles");
  for (const { value, label, meaning, query } of page.tiles) {
    const tile = addText(tiles, "div", "", "tile");
    const figure = query ? addFigure(tile, { ...query, title: query.mistakes ? "" : label }) : add(tile, "span");
    figure.textContent = value;
    figure.classList.add("value");
    addText(tile, "b", label);
    addText(tile, "small", meaning);
  }
  const contents = add(header, "nav");
  for (const { id, title } of page.sections) add(contents, "a", { href: `#${id}`, textContent: title });
}

addHeader(document.querySelector("header"));
for (const { id, title, text, parts } of page.sections) {
  const section = add(document.querySelector("main"), "section", { id });
  addText(section, "h2", title);
  if (text) addText(section, "p", text);
  for (const part of parts) PARTS[part.kind](section, part);
}
if (page.videos.length) startPlayer();
else byId("player").hidden = true;
