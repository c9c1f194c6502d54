// Accepting or rejecting what `classify` and `audit` suggest.

import { address, changed, get } from "./api.js";
import { save } from "./changes.js";
import { counted, endless, h, heading, printable, state } from "./dom.js";
import { methodChoice } from "./methods.js";
import { grid, removeTile, tile } from "./tiles.js";

const BATCH = 500, PAGE = 60;
const percent = (score) => `${Math.round(100 * score)}%`;
const shownIds = (element) => [...element.querySelectorAll(".tile")].map((each) => Number(each.dataset.id));

/** A button's function, which saves a change and then takes the button's tile away. */
const settling = (name, body, done) => async ({ target }) => {
  const settled = target.closest(".tile");
  settled.classList.add("saving");
  if (await save(name, body, done)) removeTile(settled);
  settled.classList.remove("saving");
};

function predicted(label, rows) {
  const offer = ({ id, labels, score, ...row }) => tile({ id, ...row }, {
    caption: h("small", {}, percent(score)),
    yes: ["Accept", settling("label", { id: [id], set: labels }, `Labelled it “${label}”.`)],
    no: ["Reject", settling("reject", { id: [id], label }, `“${label}” will not be suggested for it again.`)],
  });
  const acceptAll = async () => {
    const left = new Set(shownIds(section));
    for (const some of Map.groupBy(rows.filter((row) => left.has(row.id)), (row) => `${row.labels}`).values()) {
      const body = { id: some.map((row) => row.id), set: some[0].labels };
      if (!(await save("label", body, `Labelled ${counted(some.length, "image")} “${label}”.`))) return;
    }
    section.remove();
  };
  const section = h("section.suggested", {},
    h("div.heading", {}, h("h2", {}, printable(label)), h("button.writes", { onclick: acceptAll }, "Accept all")),
    grid(rows.sort((a, b) => b.score - a.score).map(offer)));
  return section;
}

async function newLabels({ folder, method, start = 0 }) {
  const scope = folder ? { folder } : { unlabelled: 1 };
  const { rows, total } = await get("classify", { ...scope, method, start, limit: BATCH });
  if (!total) return state("Every image has a label", "To check a folder, open it under Photos and choose “Suggest labels”.");
  const now = rows.length ? (await get("images", { id: rows.map((row) => row.id ?? 0) })).rows : [];
  const labelsOf = new Map(now.map((row) => [row.id, row.labels]));
  const news = rows.filter((row) => labelsOf.has(row.id) && !labelsOf.get(row.id).includes(row.label));
  const refused = news.filter((row) => !row.label).map((row) => tile({ ...row, labels: labelsOf.get(row.id) }));
  const end = Number(start) + BATCH;
  return [
    !news.length && state("Nothing new to suggest", "These images already have the labels that fit them best."),
    [...Map.groupBy(news.filter((row) => row.label), (row) => row.label)].map((each) => predicted(...each)),
    refused.length > 0 && h("section.suggested", {}, h("h2", {}, "Like none of the labels, or rejected"), grid(refused)),
    end < total && h("p", {}, `These are from the first ${end} of ${counted(total, "image")}. `,
      h("a.button", { href: changed({ start: end }) }, "Go on")),
  ];
}

function doubted({ id, label, suggested, score, ...row }) {
  return tile({ id, ...row }, {
    badge: score > 0.5 ? `Probably wrong: ${percent(score)}` : `Probably right: ${percent(1 - score)}`,
    caption: h("div.change", {}, h("span.chip", {}, printable(label)), `or ${printable(suggested)}?`),
    yes: ["Accept", settling("label", { id: [id], drop: [label], add: [suggested] }, `Labelled it “${suggested}”.`)],
    no: ["Reject", settling("reject", { id: [id], label: suggested }, `It keeps “${label}”.`)],
  });
}

function outlier({ id, label, ...row }) {
  const fine = settling("reject", { id: [id] }, "It will not be called an outlier again.");
  return tile({ id, labels: label ? [label] : [], ...row }, { no: ["It belongs here", fine] });
}

async function audited(finding, method) {
  const rows = (await get("audit", { method })).rows.filter((row) => row.finding === finding);
  if (!rows.length) return state("Nothing to look at", finding === "outlier" ? "No image stands out." : "No label is in doubt.");
  const tiles = grid();
  const more = () => (tiles.append(...rows.splice(0, PAGE).map(finding === "outlier" ? outlier : doubted)), rows.length);
  return [tiles, endless(more)];
}

const KINDS = {
  new: ["New labels", "From the images that already have labels. Accepting one replaces an image's labels."],
  mislabelled: ["Doubtful labels", "The likeliest mistakes first. ✓ takes the other label, and ✕ keeps the present one."],
  outlier: ["Outliers", "The images that are least like the rest."],
};

export async function suggestions(values, info) {
  const { method } = values, kind = Object.hasOwn(KINDS, values.kind) ? values.kind : "new";
  const tabs = h("nav.tabs", { "aria-label": "Kinds of suggestion" }, Object.entries(KINDS).map(([each, [name]]) =>
    h("a", { href: address("suggestions", { kind: each, method }), "aria-current": each === kind && "page" }, name)));
  const content = await (kind === "new" ? newLabels(values) : audited(kind, method)).catch((error) =>
    state("No suggestions yet", error.message, " You can also select images under Photos, or name a cluster."));
  const folder = kind === "new" && values.folder && (await get("folders", { folder: values.folder })).way.at(-1);
  const title = folder ? `Suggestions for ${printable(folder.name)}` : "Suggestions";
  const element = h("section", {}, heading(title, KINDS[kind][1], methodChoice(info, method)), tabs, content);
  return { title, element, ids: () => shownIds(element) };
}
