// The page's content, and small helpers. Users' text only ever goes into text nodes.
"use strict";

const page = JSON.parse(document.getElementById("content").textContent);
const UNLABELLED = -1;
const TICKS_PER_SECOND = 10000;

const byId = (id) => document.getElementById(id);

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function addText(parent, tag, textContent, className = "") {
  return add(parent, tag, { textContent, className });
}

// A class is its number, or a name that this page has no colour for.
function addClass(parent, label) {
  const chip = add(parent, "span");
  if (typeof label === "number" && label !== UNLABELLED) {
    addText(chip, "span", "", "swatch").style.background = page.colours[label];
  }
  chip.append(className(label));
  return chip;
}

function className(label) {
  if (typeof label === "string") return label;
  return label === UNLABELLED ? "unlabelled" : page.classes[label];
}

function clock(seconds, decimals = 0) {
  const rounded = Number(seconds.toFixed(decimals));
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  return `${Math.floor(rounded / 60)}:${rest}`;
}

// The last place in sorted values whose value is at most `value`.
function lastAtMost(values, value) {
  let low = 0;
  let high = values.length - 1;
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (values[middle] <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}

function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}

// The times at which the frames of a video with a variable rate start.
function edgesOf(video) {
  if (!video.edges) {
    let total = 0;
    video.edges = [0, ...video.ticks.map((ticks) => (total += ticks) / TICKS_PER_SECOND)];
  }
  return video.edges;
}

function timeOf(video, frame) {
  return video.ticks ? edgesOf(video)[frame] : (frame * video.seconds) / video.frames;
}

function frameAt(video, seconds) {
  // Links and players round a frame's start, sometimes downwards.
  const inside = seconds + (video.hasFrames ? 0.002 : 0.0001);
  const frame = video.ticks
    ? lastAtMost(edgesOf(video), inside)
    : Math.floor((inside * video.frames) / video.seconds);
  return clamp(frame, 0, video.frames - 1);
}

// A round number of seconds that is at least this many.
function roundInterval(least) {
  const intervals = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200];
  return intervals.find((interval) => interval >= least) ?? 21600;
}
