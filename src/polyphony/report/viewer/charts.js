// Learning curves, and the process chart.

const PLOT = { left: 36, right: 150, top: 22, bottom: 92 };
const TYPICAL_STEP_PIXELS = 48;
const TALLEST_CHART_PIXELS = 300000;

function addShape(parent, tag, attributes, text = "") {
  const shape = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  shape.textContent = text;
  return shape;
}

function addPlot(parent, title, steps, values) {
  const { left, right, top, bottom } = PLOT;
  const plot = addShape(parent, "svg", { viewBox: "0 0 160 112", role: "img", "aria-label": title });
  const least = Math.min(...values);
  const most = Math.max(...values);
  const x = (step) => left + (step / steps.at(-1)) * (right - left);
  const y = (value) => bottom - 4 - ((value - least) / (most - least || 1)) * (bottom - top - 4);
  addShape(plot, "text", { x: left, y: 12 }, title);
  addShape(plot, "path", { class: "axis", d: `M${left} ${top}V${bottom}H${right}` });
  addShape(plot, "text", { x: right, y: bottom + 14, "text-anchor": "end" }, `step ${steps.at(-1)}`);
  for (const value of new Set([least, most])) {
    addShape(plot, "text", { x: left - 4, y: y(value) + 4, "text-anchor": "end" }, value.toPrecision(3));
  }
  const points = steps.map((step, index) => [x(step), y(values[index])]);
  addShape(plot, "polyline", { class: "line", points: points.join(" ") });
  for (const [cx, cy] of points) addShape(plot, "circle", { cx, cy, r: 2.5 });
}

function addCurves(parent, { curves }) {
  const grid = addText(parent, "div", "", "curves");
  for (const { title, points } of curves) {
    const cell = add(grid, "div");
    const column = (place) => points.map((point) => point[place]);
    addText(cell, "h3", title);
    addPlot(cell, "Loss", column(0), column(1));
    addPlot(cell, "Score", column(0), column(2));
  }
}

function drawProcess(chart, bands) {
  const { video, index } = now;
  const columns = [...Array(bands).keys()].map((band) =>
    segmentsOf(video, band)
      .filter(([label]) => label !== UNLABELLED)
      .map(([label, start, stop]) => [label, timeOf(video, start), timeOf(video, stop)]),
  );
  const lengths = columns.flat().map(([, start, end]) => end - start).sort((a, b) => a - b);
  const typical = lengths[lengths.length >> 1] ?? video.seconds;
  const scale = Math.min(TYPICAL_STEP_PIXELS / typical, TALLEST_CHART_PIXELS / video.seconds);

  chart.replaceChildren();
  const head = addText(chart, "div", "", "row head");
  addText(head, "div", "min:s");
  const body = addText(chart, "div", "", "row");
  body.style.height = `${video.seconds * scale}px`;
  const ticks = addText(body, "div", "", "column");
  const interval = roundInterval(TYPICAL_STEP_PIXELS / scale);
  for (let time = 0; time < video.seconds; time += interval) {
    addText(ticks, "span", clock(time, interval < 1 ? 1 : 0)).style.top = `${time * scale}px`;
  }
  columns.forEach((steps, band) => {
    addText(head, "div", page.bands[band].caption);
    const column = addText(body, "div", "", "column");
    for (const [label, start, end] of steps) {
      const title = `${className(label)} · ${(end - start).toFixed(1)} s`;
      const fits = (end - start) * scale >= 16;
      const block = add(column, "a", { title, textContent: fits ? title : "", href: addressOf(index, start, end) });
      block.style.cssText = `top: ${start * scale}px; height: ${(end - start) * scale}px`;
      block.style.setProperty("--colour", page.colours[label]);
    }
  });
}

function addProcess(parent, { bands }) {
  const title = add(parent, "h3");
  const chart = addText(parent, "div", "", "process");
  document.addEventListener("videochange", () => {
    title.textContent = now.video.name;
    drawProcess(chart, bands);
  });
}
