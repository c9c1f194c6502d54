// Searching by an image, a part of one, or words; refining the results; and verified matches.

import { address, changed, get, go, here, idsOf, url } from "./api.js";
import { notice } from "./changes.js";
import { counted, endless, fileName, fill, h, heading, state } from "./dom.js";
import { methodChoice } from "./methods.js";
import { chips, grid, picture, tile } from "./tiles.js";
import { facts } from "./viewer.js";

const PAGE = 60, MOST_RESULTS = 3840;
const MOST_TO_MATCH_UNASKED = 20000; // the first match reads every image once
const KINDS = { identical: "Same file", copy: "Copy", edit: "Shares pixels" };
let wantsMatches = false;
let lastMatch = {};

/** The example, on which a box can be dragged. */
function example(source, { width, height }, region) {
  const box = h("div.box");
  const image = h("img", { src: url("/picture", { ...source, size: "large" }), alt: "The example", draggable: "false" });
  const frame = h("div.example", {}, image, box);
  const draw = (corners) => {
    box.hidden = !corners;
    ["left", "top", "width", "height"].forEach((side, n) => {
      box.style[side] = corners && `${(100 * corners[n]) / (n % 2 ? height : width)}%`;
    });
  };
  const point = ({ clientX, clientY }) => {
    const shown = image.getBoundingClientRect();
    const scaled = (share, whole) => Math.round(Math.min(Math.max(share, 0), 1) * whole);
    return [scaled((clientX - shown.left) / shown.width, width), scaled((clientY - shown.top) / shown.height, height)];
  };
  let start = null;
  const dragged = (event) => {
    const [x, y] = point(event);
    return [Math.min(x, start[0]), Math.min(y, start[1]), Math.abs(x - start[0]), Math.abs(y - start[1])];
  };
  const settle = () => ((start = null), draw(region && idsOf(region)));
  frame.addEventListener("pointerdown", (event) => (frame.setPointerCapture(event.pointerId), (start = point(event))));
  frame.addEventListener("pointermove", (event) => start && draw(dragged(event)));
  frame.addEventListener("pointercancel", settle);
  frame.addEventListener("pointerup", (event) => {
    const corners = start && dragged(event);
    settle();
    if (corners && corners[2] > width / 30 && corners[3] > height / 30) go(changed({ region: corners }));
  });
  image.addEventListener("error", () => frame.replaceWith(h("span.missing", {}, "File not available")));
  settle();
  return frame;
}

function regionForm({ width, height }, region) {
  const onsubmit = (event) => {
    event.preventDefault();
    const numbers = event.target.querySelector("input").value.match(/\d+/g)?.map(Number) ?? [];
    const [x, y, wide, high] = numbers;
    if (numbers.length === 4 && wide && high && x + wide <= width && y + high <= height) go(changed({ region: numbers }));
    else notice("problem", `Give x, y, width and height of a part inside ${width} × ${height} pixels.`);
  };
  return h("form.region", { onsubmit },
    h("input", { value: region, placeholder: "x, y, width, height", "aria-label": "The part to search for" }),
    region && h("a.button", { href: changed({ region: null }) }, "Whole image"));
}

/** The results that have been marked. Clicking one takes its mark away. */
function marked(kind, title, ids) {
  const unmark = (id) => changed({ [kind]: ids.filter((each) => each !== id) });
  return ids.length > 0 && [h("h2", {}, title), h(`div.marks.${kind}`, {},
    ids.map((id) => h("a", { href: unmark(id), title: "Take the mark away" }, picture({ id }, `Marked ${kind}`))))];
}

/** Lists the images that share pixels with the example, once they are known, and tells `mark` of them. */
function matches(query, info, mark) {
  const section = h("section.matches");
  const find = async () => {
    fill(section, h("p.soft", {}, "Checking for copies and edits…"));
    const key = JSON.stringify([query, info.images]);
    if (lastMatch.key !== key) lastMatch = { key, answer: get("match", query) };
    try {
      const rows = (await lastMatch.answer).rows.filter((row) => row.id);
      const shown = (row) => tile(row, { badge: KINDS[row.kind], outline: row.outline });
      fill(section, rows.length
        ? [h("h2", {}, "Verified matches"), grid(rows.slice(0, PAGE).map(shown))]
        : h("p.soft", {}, "No other image shares pixels with this one."));
      mark(rows);
    } catch (error) {
      lastMatch = {};
      fill(section, h("p.soft", {}, `Copies and edits were not checked. ${error.message}`));
    }
  };
  const ask = () => ((wantsMatches = true), find());
  if (wantsMatches || info.images <= MOST_TO_MATCH_UNASKED) find();
  else fill(section, h("p.soft", {}, h("button", { onclick: ask }, "Find copies and edits"),
    " The first time, this reads every image."));
  return section;
}

export async function search({ id, upload, text, region, method, good, bad }, info) {
  if (!id && !upload && !text) {
    return { title: "Search", element: state("What are you looking for?", "Type words above, or drop or paste an image.") };
  }
  const query = { id, upload, text, region, method, good, bad };
  const source = upload ? { upload } : id && { id };
  const [first, about] = await Promise.all([
    get("search", { ...query, top: PAGE }),
    upload ? get("upload", source) : id && get("images", source).then(({ rows }) => rows[0]),
  ]);
  const marks = { good: idsOf(good), bad: idsOf(bad) };
  const results = grid(), ids = [], verified = new Set();
  const showVerified = () => {
    for (const each of results.children) each.classList.toggle("verified", verified.has(Number(each.dataset.id)));
  };
  const add = ({ rows }) => {
    for (const row of rows.filter((each) => !ids.includes(each.id))) {
      const mark = (kind) => () => go(changed({ [kind]: [...new Set([...idsOf(here().values[kind]), row.id])] }));
      const caption = h("span", {}, h("span.labels", {}, chips(row.labels)), h("small", {}, row.distance.toFixed(3)));
      const badge = row.away ? "away" : row.copies > 0 && `+${row.copies} more`;
      results.append(tile(row, { badge, caption, yes: ["More like this", mark("good")], no: ["Less like this", mark("bad")] }));
      ids.push(row.id);
    }
    showVerified();
    return rows.length;
  };
  let top = PAGE, found = add(first);
  const more = async () => {
    if (found < top || top >= MOST_RESULTS) return false;
    found = add(await get("search", { ...query, top: 2 * top }));
    return (top *= 2);
  };
  const title = text ? `“${text}”` : `Like ${upload ? "your image" : fileName(about.path)}`;
  const count = marks.good.length + marks.bad.length;
  const side = h("aside.query", {},
    source && [example(source, about, region), h("p.soft", {}, "Drag a box to search for a part."), regionForm(about, region)],
    id && !upload && [facts(about), h("div.labels", {}, chips(about.labels))],
    source && matches({ ...source, region }, info, (rows) => (rows.forEach((row) => verified.add(row.id)), showVerified())),
    marked("good", "More like these", marks.good), marked("bad", "Less like these", marks.bad),
    count > 0 && h("a.button", { href: address("search", { ...query, good: null, bad: null }) }, "Clear marks"));
  const note = count ? `Refined by ${counted(count, "mark")}.` : "Mark results ✓ or ✕, and the ranking follows.";
  const content = h("section", {},
    heading(title, note, methodChoice(info, method, Boolean(text))),
    found ? [results, endless(more)] : state("No results", "The index has no other image to show."));
  const element = side.children.length ? h("div.split.wide", {}, side, content) : content;
  return { title, element, ids: () => ids, relabels: true, place: JSON.stringify([id, upload, text, region]) };
}
