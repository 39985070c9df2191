// The one player, and its timeline. The frame number leads, and the video follows it.

const SHORTEST_SPAN_SECONDS = 1;
const MOMENT_SHARE_OF_SPAN = 0.1; // A moment that would be thinner than this is zoomed in on.

const film = document.querySelector("#player > video");
const timeline = byId("timeline");
const now = { index: null, video: null, frame: 0, span: [0, 1] };
const rows = shownBands().map((band) => {
  const caption = addText(timeline, "div", "", "caption");
  const marks = page.bands[band].truth === null ? "" : " (mistakes in red)";
  addText(caption, "span", page.bands[band].caption + marks);
  return { band, label: addText(caption, "span", "", "now"), canvas: add(timeline, "canvas") };
});
const axis = add(timeline, "canvas");
const playhead = add(timeline, "div", { id: "playhead" });

function openVideo(index) {
  if (index === now.index) return;
  const video = page.videos[index];
  Object.assign(now, { index, video, frame: 0 });
  byId("choice").value = index;
  timeline.ariaValueMax = video.frames - 1;
  showTrouble(video.source ? "" : "There is no video to watch here, only its timeline.");
  if (video.source) film.src = video.source;
  else film.pause();
  const labels = new Set(shownBands().flatMap((band) => video.bands[band].labels));
  labels.delete(UNLABELLED);
  byId("legend").replaceChildren();
  for (const label of [...labels].sort((a, b) => a - b)) addClass(byId("legend"), label);
  setSpan(0, video.seconds);
  document.dispatchEvent(new Event("videochange"));
}

function showTrouble(message) {
  Object.assign(byId("trouble"), { textContent: message, hidden: !message });
  film.hidden = Boolean(message);
  byId("play").disabled = Boolean(message);
}

function setSpan(start, length) {
  const { seconds } = now.video;
  const shown = clamp(length, Math.min(SHORTEST_SPAN_SECONDS, seconds), seconds);
  const first = clamp(start, 0, seconds - shown);
  now.span = [first, first + shown];
  const width = timeline.clientWidth;
  for (const { band, canvas } of rows) drawBand(canvas, now.video, band, now.span, width);
  drawAxis(axis, now.span, width);
  showPosition();
}

function zoom(factor) {
  const length = (now.span[1] - now.span[0]) * factor;
  setSpan(timeOf(now.video, now.frame) - length / 2, length);
}

function showPosition() {
  const { video, frame, span } = now;
  const time = timeOf(video, frame);
  const text = clock(time, 2) + (video.hasFrames ? ` · frame ${frame}` : "");
  byId("position").textContent = text;
  Object.assign(timeline, { ariaValueNow: frame, ariaValueText: text });
  byId("link").href = addressOf(now.index, time);
  playhead.style.left = `${clamp((100 * (time - span[0])) / (span[1] - span[0]), 0, 100)}%`;
  for (const { band, label } of rows) {
    label.replaceChildren();
    addClass(label, labelAt(video, band, frame));
  }
}

function showFrame(frame) {
  now.frame = clamp(frame, 0, now.video.frames - 1);
  const time = timeOf(now.video, now.frame);
  const [start, end] = now.span;
  if (time < start || time > end) setSpan(time - (end - start) / 4, end - start);
  else showPosition();
}

function seek(frame) {
  film.pause();
  showFrame(frame);
  // The middle of a frame, where no rounding can show its neighbour.
  const middle = (timeOf(now.video, now.frame) + timeOf(now.video, now.frame + 1)) / 2;
  if (!film.hidden) film.currentTime = middle;
}

function step(frames) {
  seek(now.frame + frames * (now.video.hasFrames ? 1 : 10));
}

function goToChange(direction) {
  const changes = shownBands().flatMap((band) => now.video.bands[band].starts);
  const ahead = changes.map((frame) => (frame - now.frame) * direction).filter((by) => by > 0);
  if (ahead.length) seek(now.frame + direction * ahead.reduce((a, b) => Math.min(a, b)));
}

function playOrPause() {
  if (!film.paused) seek(now.frame);
  else if (!film.hidden) film.play().catch(() => {}); // A pause may cut it short.
}

function followFilm(_, { mediaTime }) {
  if (!film.paused) showFrame(frameAt(now.video, mediaTime));
  film.requestVideoFrameCallback(followFilm);
}

// Goes to a link's moment. Returns whether it names one.
function goToAddress(address) {
  const parts = new URLSearchParams(address.slice(1));
  const index = page.videos.findIndex((video) => video.name === parts.get("video"));
  if (index < 0) return false;
  openVideo(index);
  const start = Number(parts.get("t")) || 0;
  const length = Number(parts.get("end")) - start;
  if (length > 0) {
    const shown = length / MOMENT_SHARE_OF_SPAN;
    setSpan(start + (length - shown) / 2, shown);
  }
  seek(frameAt(now.video, start));
  return true;
}

function follow(address) {
  history.replaceState(null, "", address);
  if (goToAddress(address)) timeline.scrollIntoView({ block: "nearest" });
}

function seekToPointer(event) {
  if (event.buttons !== 1) return;
  const box = timeline.getBoundingClientRect();
  const share = clamp((event.clientX - box.left) / box.width, 0, 1);
  seek(frameAt(now.video, now.span[0] + share * (now.span[1] - now.span[0])));
}

function listenToPlayer() {
  const actions = {
    ArrowLeft: ["frame-back", () => step(-1)],
    ArrowRight: ["frame-on", () => step(1)],
    ArrowUp: ["change-back", () => goToChange(-1)],
    ArrowDown: ["change-on", () => goToChange(1)],
    " ": ["play", playOrPause],
    "+": ["zoom-in", () => zoom(1 / 2)],
    "-": ["zoom-out", () => zoom(2)],
    "=": [null, () => zoom(1 / 2)],
    Home: [null, () => seek(0)],
    End: [null, () => seek(Infinity)],
  };
  for (const [id, act] of Object.values(actions)) if (id) byId(id).onclick = act;
  timeline.onkeydown = (event) => {
    if (!Object.hasOwn(actions, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[event.key][1]();
  };
  timeline.onpointerdown = timeline.onpointermove = seekToPointer;
  film.onclick = playOrPause;
  film.onplay = film.onpause = () => (byId("play").textContent = film.paused ? "Play" : "Pause");
  film.onerror = () => {
    const file = decodeURIComponent(now.video.source);
    showTrouble(`The video is missing, or cannot be played. It belongs at ${file}, beside this page.`);
  };
  film.requestVideoFrameCallback(followFilm);
  byId("choice").onchange = (event) => follow(addressOf(Number(event.target.value), 0));
  window.onhashchange = () => goToAddress(location.hash);
  document.addEventListener("click", (event) => {
    const link = event.target.closest('a[href^="#video="]');
    if (!link || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    follow(link.hash);
  });
  new ResizeObserver(() => setSpan(now.span[0], now.span[1] - now.span[0])).observe(byId("controls"));
}

function startPlayer() {
  page.videos.forEach((video, value) => {
    const textContent = video.name + (video.unfamiliar ? " (unfamiliar)" : "");
    add(byId("choice"), "option", { value, textContent });
  });
  if (!goToAddress(location.hash)) goToAddress(addressOf(0, 0));
  listenToPlayer();
}
