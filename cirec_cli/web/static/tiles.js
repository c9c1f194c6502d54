// Pictures in a grid, and using them by keyboard.

import { address, changed, get, go, here, url } from "./api.js";
import { endless, fileName, fill, h, printable } from "./dom.js";
import { selected, toggle } from "./selection.js";

const PAGE = 60;

/** An image that turns into a note if its file cannot be shown. */
export function picture(values, alt) {
  const onerror = (event) => event.target.replaceWith(h("span.missing", {}, "File not available"));
  return h("img", { src: url("/picture", values), alt, loading: "lazy", draggable: "false", onerror });
}

/** The whole of a picture, with a polygon on it whose corners are shares of its width and height. */
export function outlined(image, corners) {
  const [svg, polygon] = ["svg", "polygon"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 1 1");
  svg.setAttribute("preserveAspectRatio", "none");
  polygon.setAttribute("points", corners.join(" "));
  return h("span.outlined", {}, image, fill(svg, polygon));
}

export const searchFor = (id) => address("search", { id, method: here().values.method });

export const chips = (labels) => labels.map((label) => h("span.chip", {}, printable(label)));

/**
 * One picture. `yes` and `no` are buttons, each as [name, function], which the keys Y and N also press. `outline` is
 * drawn on the picture, and `caption` stands in place of its labels.
 */
export function tile(row, { badge, caption, outline, yes, no } = {}) {
  const name = fileName(row.path);
  const image = picture({ id: row.id }, name);
  const onclick = (event) => {
    if (!selected.size && !event.shiftKey) return;
    event.preventDefault();
    toggle(row.id, event.shiftKey);
  };
  const button = (kind, sign, [title, press]) =>
    h(`button.${kind}`, { title, "aria-label": `${title}: ${name}`, tabindex: -1, onclick: press }, sign);
  return h("figure.tile", { "data-id": row.id },
    h("a.picture", { href: searchFor(row.id), title: `Find pictures like ${name}`, onclick },
      outline ? outlined(image, outline) : image),
    h("input.select", {
      type: "checkbox", value: row.id, checked: selected.has(row.id), tabindex: -1, "aria-label": `Select ${name}`,
      onclick: (event) => toggle(row.id, event.shiftKey),
    }),
    button("enlarge", "⤢", ["Enlarge", () => go(changed({ view: row.id }))]),
    badge && h("span.badge", {}, badge),
    h("figcaption", {},
      h("div.words", {}, h("span.name", {}, name), caption ?? h("span.labels", {}, chips(row.labels ?? []))),
      yes && button("yes", "✓", yes),
      no && button("no", "✕", no)));
}

export const grid = (...tiles) => h("div.grid", {}, tiles);

/** A grid of these images, which are fetched as they are scrolled to. */
export function endlessGrid(ids) {
  const tiles = grid();
  let shown = 0;
  const more = async () => {
    const { rows } = await get("images", { id: ids.slice(shown, shown + PAGE) });
    tiles.append(...rows.map((row) => tile(row, { badge: row.away && "away" })));
    return (shown += PAGE) < ids.length;
  };
  return [tiles, endless(more)];
}

/** Shows the labels that these images, or all on the page, have now. */
export async function refreshLabels(ids) {
  const wanted = ids && new Set(ids);
  const shown = [...document.querySelectorAll(".tile .labels")]
    .map((labels) => [Number(labels.closest(".tile").dataset.id), labels])
    .filter(([id]) => !wanted || wanted.has(id));
  for (let start = 0; start < shown.length; start += 500) {
    const some = shown.slice(start, start + 500);
    const { rows } = await get("images", { id: some.map(([id]) => id) });
    const now = new Map(rows.map((row) => [row.id, row.labels]));
    for (const [id, labels] of some) fill(labels, chips(now.get(id) ?? []));
  }
}

/** The tile that an arrow key leads to. Up and down go to the nearest in the next row. */
function neighbour(from, key) {
  const all = [...document.querySelectorAll("main .tile")];
  const step = key === "ArrowLeft" || key === "ArrowUp" ? -1 : 1;
  const onward = step < 0 ? all.slice(0, all.indexOf(from)).reverse() : all.slice(all.indexOf(from) + 1);
  if (key === "ArrowLeft" || key === "ArrowRight") return onward[0];
  const start = from.getBoundingClientRect();
  const boxes = onward.slice(0, 60).map((each) => [each, each.getBoundingClientRect()]);
  const top = boxes.find(([, box]) => Math.abs(box.top - start.top) > 4)?.[1].top;
  const aside = ([, box]) => Math.abs(box.left - start.left);
  return boxes.filter(([, box]) => box.top === top).sort((a, b) => aside(a) - aside(b))[0]?.[0];
}

/** Takes a tile away, and hands its focus to the next. */
export function removeTile(gone) {
  const next = neighbour(gone, "ArrowRight") ?? neighbour(gone, "ArrowLeft");
  if (gone.contains(document.activeElement)) next?.querySelector(".picture").focus({ preventScroll: true });
  gone.remove();
}

/** Returns whether the key was one for tiles. */
export function pressOnTiles({ key, shiftKey, target }) {
  const current = target.closest(".tile");
  if (key.startsWith("Arrow") && (current || key === "ArrowRight")) {
    (current ? neighbour(current, key) : document.querySelector("main .tile"))?.querySelector(".picture").focus();
    return true;
  }
  if (current && key.toLowerCase() === "x") return toggle(Number(current.dataset.id), shiftKey), true;
  const button = current?.querySelector({ " ": ".enlarge", y: ".yes", n: ".no" }[key] ?? ":not(*)");
  button?.click();
  return Boolean(button);
}
