// Shows the view that the address names, and handles what belongs to the whole page.
//
// A view is a function from the address's values and the index's `info` to an object with a `title` and an `element`.
// It may also have `ids`, which lists its images; `redraws`, if it is to be drawn again after every change; `relabels`,
// if an undo only needs its labels refreshed; `update`, which takes a new `info`; and `place`, which is equal for views
// that keep the scroll position.

import { address, get, go, here, post } from "./api.js";
import { browse } from "./browse.js";
import { complain, dismiss, notice, undo } from "./changes.js";
import { clusters } from "./clusters.js";
import { byId, fill, h, state } from "./dom.js";
import { duplicates } from "./duplicates.js";
import { runs } from "./runs.js";
import { search } from "./search.js";
import { clearSelection, selectAmong, selected } from "./selection.js";
import { suggestions } from "./suggestions.js";
import { pressOnTiles, refreshLabels } from "./tiles.js";
import { enlarge } from "./viewer.js";

const VIEWS = new Map(Object.entries({ browse, search, clusters, duplicates, suggestions, runs }));
const MOST_KEPT = 8;
const main = byId("view");
const kept = new Map(); // recent views by address, so that Back returns to the same spot
let current = null, wanted = null, info = null, revision = null;

async function loadInfo() {
  const { rows: [row], ...rest } = await get("info");
  info = { ...row, ...rest };
  document.body.classList.toggle("read-only", info.read_only);
  fill(byId("labels"), Object.keys(info.labels).slice(0, 2000).map((value) => h("option", { value })));
}

async function build(name, values) {
  try {
    if (!info) await loadInfo();
    if (!VIEWS.has(name)) throw new Error("There is no such view.");
    if (info.images) return await VIEWS.get(name)(values, info);
    const advice = ["Run ", h("code", {}, "cirec add FOLDER"), ". The photos appear here as they come in."];
    return { title: "No images yet", element: state("This index has no images yet", advice) };
  } catch (error) {
    const element = state("That did not work", error.message);
    element.append(h("button", { onclick: redraw }, "Try again"));
    return { title: "Error", element, failed: true };
  }
}

async function show(afresh = false) {
  const { view: name, values: { view: enlarged, ...values } } = here();
  const key = address(name, values);
  if (afresh || key !== current?.key) {
    const turn = (wanted = {});
    const slow = setTimeout(() => turn === wanted && notice("working", "Working…", { lasting: true }), 400);
    main.setAttribute("aria-busy", "true");
    const view = (!afresh && kept.get(key)) || { ...(await build(name, values)), key };
    clearTimeout(slow);
    if (turn !== wanted) return;
    present(view, name, values);
  }
  wanted = null;
  main.removeAttribute("aria-busy");
  dismiss("working");
  enlarge(Number(here().values.view) || null);
}

function present(view, name, values) {
  const stays = current && (view.key === current.key || (view.place && view.place === current.place));
  const tiles = () => [...main.querySelectorAll(".tile")];
  const [scroll, focused] = [scrollY, tiles().indexOf(document.activeElement.closest(".tile"))];
  if (current) Object.assign(current, { scroll, focused });
  current = view;
  kept.delete(view.key);
  if (!view.failed && name !== "runs") kept.set(view.key, view);
  if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value);
  fill(main, view.element);
  selectAmong(view.ids);
  scrollTo(0, stays ? scroll : view.scroll ?? 0);
  const resumed = tiles()[stays ? focused : view.focused]?.querySelector(".picture");
  (resumed ?? main).focus({ preventScroll: true });
  document.title = `${view.title} · CIREC`;
  byId("words").value = values.text ?? "";
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = link.hash === address(name) ? "page" : null;
  }
}

function redraw() {
  kept.clear();
  info = null;
  dismiss("changed");
  return show(true);
}

/** Keeps the progress of a slow view up to date, and notices what other commands do to the index. */
async function watch() {
  try {
    const { rows: [task], revision: now } = await get("status");
    dismiss("offline");
    if (wanted && task) {
      const progress = task.total ? `: ${task.done.toLocaleString("en")} of ${task.total.toLocaleString("en")}` : "…";
      notice("working", task.title + progress, { lasting: true });
    }
    if (revision && now !== revision) {
      kept.clear();
      if (info?.images === 0) redraw();
      else notice("changed", "The index has changed.", { action: "Refresh", onclick: redraw, lasting: true });
      await loadInfo();
    }
    revision = now;
  } catch (error) {
    notice("offline", error.message, { lasting: true });
  }
  setTimeout(watch, wanted ? 700 : 2000);
}

async function searchByFile(file) {
  if (!file) return;
  const most = info?.most_upload_bytes;
  if (file.size > most) return complain(`That file is larger than the limit of ${most / 1e6} MB.`);
  const { upload, message } = await post("upload", file).catch((error) => error);
  if (!upload) return complain(message);
  dismiss("problem");
  go(address("search", { upload, method: here().values.text ? null : here().values.method }));
}

function pressed(event) {
  const { key, target, ctrlKey, metaKey, altKey } = event;
  if (key === "Escape" && selected.size) return clearSelection();
  if (target.matches("input:not([type=checkbox]), select") || altKey || document.querySelector("dialog[open]")) return;
  const action = ctrlKey || metaKey ? key === "z" && (() => byId("undo").click()) : {
    "/": () => byId("words").select(),
    "?": () => byId("help").showModal(),
    u: () => byId("undo").click(),
    l: () => byId("label").select(),
  }[key];
  if (action) action();
  if (action || (!ctrlKey && !metaKey && pressOnTiles(event))) event.preventDefault();
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = isDark ? "light" : "dark";
}

addEventListener("hashchange", () => show());
addEventListener("keydown", pressed);
addEventListener("unhandledrejection", ({ reason }) => complain(reason.message));
addEventListener("saved", async ({ detail: { ids, undone } }) => {
  kept.clear();
  await loadInfo();
  current.update?.(info);
  await (current.redraws || (undone && !current.relabels) ? show(true) : refreshLabels(ids));
});
addEventListener("paste", ({ clipboardData }) => searchByFile(clipboardData.files[0]));
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  byId("drop").hidden = false;
});
byId("drop").addEventListener("dragleave", () => (byId("drop").hidden = true));
addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  byId("drop").hidden = true;
  searchByFile(event.dataTransfer.files[0]);
});
byId("find").addEventListener("submit", (event) => {
  event.preventDefault();
  go(address("search", { text: byId("words").value.trim() }));
});
byId("choose").addEventListener("click", () => byId("file").click());
byId("file").addEventListener("change", ({ target }) => searchByFile(target.files[0]).finally(() => (target.value = "")));
byId("undo").addEventListener("click", undo);
byId("theme").addEventListener("click", switchTheme);
byId("keys").addEventListener("click", () => byId("help").showModal());

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
history.scrollRestoration = "manual";
show();
watch();
