// From a figure's query to its moments: [video, start, end], in seconds.
//
// A query lists its `moments`, or else describes them:
//   band, label or labels   where that band has the class
//   truth                   and its true band has this one
//   mistakes                where any band differs from its true band
//   videos                  in these videos alone

const MOMENTS_AT_ONCE = 60;

// Each as [label, first frame, frame after its last].
function segmentsOf(video, band) {
  const { labels, starts } = video.bands[band];
  return labels.map((label, index) => [label, starts[index], starts[index + 1] ?? video.frames]);
}

function labelAt(video, band, frame) {
  const { labels, starts } = video.bands[band];
  return labels[lastAtMost(starts, frame)];
}

// The runs of frames in which `matches(true label, label)` holds.
function runsWhere(video, band, matches) {
  const truth = page.bands[band].truth;
  const changes = [...new Set([...video.bands[truth].starts, ...video.bands[band].starts])];
  changes.sort((a, b) => a - b);
  const found = [];
  changes.forEach((start, index) => {
    if (!matches(labelAt(video, truth, start), labelAt(video, band, start))) return;
    const stop = changes[index + 1] ?? video.frames;
    if (found.at(-1)?.[1] === start) found.at(-1)[1] = stop;
    else found.push([start, stop]);
  });
  return found;
}

function mistakesOf(video, band) {
  if (page.bands[band].truth === null) return [];
  video.mistakes ??= {};
  video.mistakes[band] ??= runsWhere(video, band, (a, b) => a !== UNLABELLED && a !== b);
  return video.mistakes[band];
}

function runsOf(query, video) {
  if (query.mistakes) return page.bands.flatMap((_, band) => mistakesOf(video, band));
  if ("truth" in query) {
    return runsWhere(video, query.band, (a, b) => a === query.truth && b === query.label);
  }
  const wanted = query.labels ?? [query.label];
  const own = segmentsOf(video, query.band).filter(([label]) => wanted.includes(label));
  return own.map(([, start, stop]) => [start, stop]);
}

function momentsOf(query) {
  if (query.moments) return query.moments;
  const found = (query.videos ?? [...page.videos.keys()]).flatMap((index) => {
    const video = page.videos[index];
    return runsOf(query, video).map((run) => [index, ...run.map((at) => timeOf(video, at))]);
  });
  return found.sort((a, b) => b[2] - b[1] - (a[2] - a[1]));
}

function titleOf(query) {
  if (query.title) return query.title;
  if (query.mistakes) return "Mistakes";
  if (query.moments) return "Chosen";
  if ("truth" in query) return `${className(query.truth)} taken for ${className(query.label)}`;
  return `${className(query.label)} (${page.bands[query.band].caption})`;
}

function addressOf(index, start, end) {
  const parts = { video: page.videos[index].name, t: start.toFixed(3) };
  if (end !== undefined) parts.end = end.toFixed(3);
  return `#${new URLSearchParams(parts)}`;
}

// Lists the moments beside the player, and goes to the first.
function showMoments(query) {
  const moments = momentsOf(query);
  const panel = byId("moments");
  panel.replaceChildren();
  const order = query.moments || moments.length < 2 ? "" : ", longest first";
  addText(panel, "h3", `${titleOf(query)}: ${moments.length.toLocaleString("en")}${order}`);
  const list = add(panel, "ol");
  const more = addText(panel, "button", "Show more", "more");
  const inOneVideo = moments.every(([index]) => index === moments[0][0]);
  more.onclick = () => {
    const shown = list.children.length;
    for (const [index, start, end] of moments.slice(shown, shown + MOMENTS_AT_ONCE)) {
      const name = inOneVideo ? "" : `${page.videos[index].name} `;
      const textContent = `${name}${clock(start)} · ${(end - start).toFixed(1)} s`;
      add(add(list, "li"), "a", { textContent, href: addressOf(index, start, end) });
    }
    more.hidden = list.children.length === moments.length;
  };
  more.click();
  if (moments.length) list.querySelector("a").click();
  else if (query.videos) follow(addressOf(query.videos[0], 0));
}

function addFigure(parent, query) {
  const button = addText(parent, "button", "", "plain figure");
  button.onclick = () => showMoments(query);
  return button;
}
