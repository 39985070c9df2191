// Drawing a video's bands. A canvas prints, and stays quick with thousands of segments.

const MISTAKE_COLOUR = "#e5322d";
const AXIS_COLOUR = "#808a98"; // It reads on light and on dark.
const BAND_HEIGHT = 20;
const MISTAKE_HEIGHT = 6;
const AXIS_HEIGHT = 20;
const STRIP_WIDTH = 900;
const PIXELS_BETWEEN_TICKS = 64;

const shownBands = () => [...page.bands.keys()].filter((band) => !page.bands[band].hidden);

function contextOf(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

// `span` is the seconds that the width shows.
function paintRun(context, video, [start, stop], span, [width, top, height]) {
  const scale = width / (span[1] - span[0]);
  const left = Math.round((timeOf(video, start) - span[0]) * scale);
  const right = Math.round((timeOf(video, stop) - span[0]) * scale);
  if (right >= 0 && left <= width) context.fillRect(left, top, Math.max(1, right - left), height);
}

function paintBand(context, video, band, span, box) {
  for (const [label, ...run] of segmentsOf(video, band)) {
    if (label === UNLABELLED) continue;
    context.fillStyle = page.colours[label];
    paintRun(context, video, run, span, box);
  }
}

function drawBand(canvas, video, band, span, width) {
  const hasTruth = page.bands[band].truth !== null;
  const context = contextOf(canvas, width, BAND_HEIGHT + (hasTruth ? MISTAKE_HEIGHT : 0));
  paintBand(context, video, band, span, [width, 0, BAND_HEIGHT]);
  context.fillStyle = MISTAKE_COLOUR;
  for (const run of mistakesOf(video, band)) {
    paintRun(context, video, run, span, [width, BAND_HEIGHT + 2, MISTAKE_HEIGHT - 2]);
  }
}

function drawAxis(canvas, [start, end], width) {
  const context = contextOf(canvas, width, AXIS_HEIGHT);
  const interval = roundInterval(((end - start) * PIXELS_BETWEEN_TICKS) / width);
  context.fillStyle = AXIS_COLOUR;
  context.font = "11px system-ui, sans-serif";
  for (let tick = Math.ceil(start / interval); tick * interval <= end; tick++) {
    const x = ((tick * interval - start) / (end - start)) * width;
    const text = clock(tick * interval, interval < 1 ? 1 : 0);
    const textWidth = context.measureText(text).width;
    context.fillRect(x, 0, 1, 5);
    context.fillText(text, clamp(x - textWidth / 2, 0, width - textWidth), 17);
  }
}

// A whole video, small, for a table.
function addStrip(parent, index) {
  const video = page.videos[index];
  const bands = shownBands();
  const height = bands.length > 2 ? 7 : 10;
  const canvas = add(parent, "canvas");
  const context = contextOf(canvas, STRIP_WIDTH, bands.length * (height + 1));
  bands.forEach((band, place) => {
    paintBand(context, video, band, [0, video.seconds], [STRIP_WIDTH, place * (height + 1), height]);
  });
  canvas.style.cursor = "pointer";
  canvas.onclick = (event) => {
    follow(addressOf(index, (event.offsetX / canvas.clientWidth) * video.seconds));
  };
}
