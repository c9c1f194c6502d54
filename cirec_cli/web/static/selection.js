// Selecting many pictures, and the bar that labels them.

import { save } from "./changes.js";
import { byId, counted } from "./dom.js";

export const selected = new Set();
let anchor = null;
let listed = () => [];

/** `ids` gives all the images of the view, in order, also those that have not been scrolled to. */
export function selectAmong(ids = () => []) {
  listed = ids;
  clearSelection();
}

export const listedIds = () => listed();

export function toggle(id, asRange) {
  const ids = listed();
  const [from, to] = [ids.indexOf(anchor), ids.indexOf(id)].sort((a, b) => a - b);
  if (asRange && from >= 0) ids.slice(from, to + 1).forEach((each) => selected.add(each));
  else if (!selected.delete(id)) selected.add(id);
  anchor = id;
  show();
}

export function clearSelection() {
  selected.clear();
  anchor = null;
  show();
}

function show() {
  for (const box of document.querySelectorAll(".tile .select")) box.checked = selected.has(Number(box.value));
  document.body.classList.toggle("selecting", selected.size > 0);
  byId("selection").hidden = !selected.size;
  byId("selected").textContent = `${selected.size.toLocaleString("en")} selected`;
}

byId("select-all").addEventListener("click", () => (listed().forEach((id) => selected.add(id)), show()));
byId("select-none").addEventListener("click", clearSelection);
byId("selection").addEventListener("submit", async (event) => {
  event.preventDefault();
  const [how, label, id] = [event.submitter.value, byId("label").value, [...selected]];
  const images = counted(id.length, "image");
  const done = how === "drop" ? `Took “${label}” from ${images}.` : `Labelled ${images} “${label}”.`;
  const last = document.querySelector(`.tile[data-id="${anchor}"] .picture`);
  clearSelection();
  last?.focus();
  await save("label", { id, [how]: [label] }, done);
});
