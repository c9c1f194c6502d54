// One image enlarged, with its facts. It is open while the address has `view`.

import { changed, get, go } from "./api.js";
import { complain, save } from "./changes.js";
import { byId, fileName, fill, h, printable, size } from "./dom.js";
import { listedIds } from "./selection.js";
import { picture, searchFor } from "./tiles.js";

const dialog = byId("viewer");
let shown = null;

export function facts(row) {
  return h("dl.facts", {},
    h("dt", {}, "Path"), h("dd", {}, printable(row.path), row.away && " (away)"),
    h("dt", {}, "Size"), h("dd", {}, `${row.width} × ${row.height} pixels, ${size(row.bytes)}`));
}

function labels({ id, labels }) {
  const onsubmit = (event) => {
    event.preventDefault();
    const { value } = event.target.querySelector("input");
    save("label", { id: [id], add: [value] }, `Added “${value}”.`);
  };
  const chip = (label) => h("span.chip", {}, printable(label), h("button.writes", {
    "aria-label": `Remove the label ${label}`,
    onclick: () => save("label", { id: [id], drop: [label] }, `Removed “${label}”.`),
  }, "✕"));
  return [
    h("div.labels", {}, labels.length ? labels.map(chip) : h("span.soft", {}, "No labels")),
    h("form.writes", { onsubmit },
      h("input", { list: "labels", "aria-label": "Add a label", placeholder: "Add a label", required: true })),
  ];
}

function step(by) {
  const ids = listedIds();
  const next = ids.includes(shown) && ids[ids.indexOf(shown) + by];
  if (next) location.replace(changed({ view: next }));
}

/** Closes it if `id` is null. */
export async function enlarge(id) {
  const before = shown;
  shown = id;
  if (!id) {
    document.body.append(document.querySelector(".dock"));
    dialog.close();
    return document.querySelector(`.tile[data-id="${before}"] .picture`)?.focus();
  }
  const row = await get("images", { id }).then(({ rows }) => rows[0], () => null);
  if (shown !== id) return;
  if (!row) return complain("That image cannot be shown. It may have been removed from the index.");
  const forget = () => save("forget", { id: [id] }, "Forgot what was decided about this image.");
  fill(dialog,
    h("div.stage", {},
      picture({ id, size: "large" }, fileName(row.path)),
      h("button.icon.previous", { "aria-label": "Previous", onclick: () => step(-1) }, "‹"),
      h("button.icon.next", { "aria-label": "Next", onclick: () => step(1) }, "›")),
    h("aside", {},
      h("button.icon.close", { "aria-label": "Close", onclick: close }, "✕"),
      h("h2", {}, fileName(row.path)), facts(row), labels(row),
      h("a.button.primary", { href: searchFor(id) }, "Find similar"),
      h("button.quiet.writes", { onclick: forget, title: "As keeper, as no duplicate, and on suggestions" },
        "Forget decisions about it")),
    document.querySelector(".dock")); // an open dialog would cover the notices
  if (!dialog.open) dialog.showModal();
  dialog.querySelector(".close").focus();
}

const close = () => go(changed({ view: null }));

dialog.addEventListener("cancel", (event) => (event.preventDefault(), close()));
dialog.addEventListener("keydown", ({ key, target }) => {
  if (target.tagName !== "INPUT" && ["ArrowLeft", "ArrowRight"].includes(key)) step(key === "ArrowLeft" ? -1 : 1);
});
addEventListener("saved", () => shown && enlarge(shown));
