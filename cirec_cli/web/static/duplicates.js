// Reviewing groups of copies. Nothing here deletes a file.

import { changed, get, go, url } from "./api.js";
import { save } from "./changes.js";
import { counted, endless, fileName, fill, h, heading, printable, size, state } from "./dom.js";
import { picture } from "./tiles.js";

const PAGE = 12;
const KINDS = { identical: "the same bytes", copy: "the same picture" };

/** An edit and the copies that follow it are a version of their own, with its own keeper. */
function versions(rows) {
  const found = [];
  for (const row of rows) row === rows[0] || row.kind === "edit" ? found.push([row]) : found.at(-1).push(row);
  return found;
}

function group(rows, onChange) {
  const element = h("article.group");
  let compared = false;

  async function keep(row) {
    const others = versions(rows).find((version) => version.includes(row)).filter((each) => each !== row);
    const body = { id: [row.id], instead_of: others.map((each) => each.id) };
    if (await save("keep", body, `Keeping ${fileName(row.path)}.`)) onChange(element);
  }

  async function separate(apart) {
    const body = { id: apart.map((row) => row.id), others: rows.filter((row) => !apart.includes(row)).map((row) => row.id) };
    if (await save("distinct", body, "Marked as not duplicates.")) onChange(element);
  }

  function file(row) {
    const first = rows[0];
    const image = compared && row !== first
      ? h("img", { src: url("/difference", { id: first.id, other: row.id }), alt: `Where ${fileName(row.path)} differs` })
      : picture({ id: row.id }, fileName(row.path));
    return h(`figure.file.${row.keep ? "keeper" : "spare"}`, { "data-id": row.id },
      h("a", { href: changed({ view: row.id }), title: "Enlarge" }, image),
      h("figcaption", {},
        h("strong", {}, row.keep ? `Keep: ${row.reason}` : `Spare: ${KINDS[row.kind]}`),
        h("span.path", {}, printable(row.path)),
        h("small", {}, `${row.width} × ${row.height}, ${size(row.bytes)}`),
        h("div.controls.writes", {},
          !row.keep && h("button", { onclick: () => keep(row) }, "Keep this instead"),
          rows.length > 2 && h("button.quiet", { onclick: () => separate([row]) }, "Not a duplicate"))));
  }

  function draw() {
    const compare = () => ((compared = !compared), draw(), element.querySelector("[aria-pressed]").focus());
    fill(element,
      h("div.heading", {}, h("h2", {}, counted(rows.length, "file")), h("div.controls", {},
        h("button", { "aria-pressed": `${compared}`, onclick: compare }, "Show differences"),
        h("button.writes", { onclick: () => separate(rows) }, "Not duplicates"))),
      compared && h("p.soft", {}, "Red is where a file differs from the first. Blue is what it does not show."),
      h("div.files", {}, rows.map(file)));
  }
  draw();
  return element;
}

export async function duplicates({ edits }) {
  const list = h("div.groups"), note = h("span");
  let groups, ids = [], shown = 0;
  const draw = () => fill(list, groups.slice(0, shown).map((rows) => group(rows, reload)));

  async function load() {
    const { rows, spare_bytes: bytes } = await get("duplicates", { edits });
    const spare = rows.filter((row) => !row.keep).length;
    // Groups keep their places, although a new keeper would sort elsewhere.
    const before = new Map(ids.map((id, place) => [id, place]));
    const place = (some) => Math.min(...some.map((row) => before.get(row.id) ?? before.size));
    groups = [...Map.groupBy(rows, (row) => row.group).values()].sort((a, b) => place(a) - place(b));
    ids = groups.flat().map((row) => row.id);
    fill(note, `${counted(groups.length, "group")}, with ${counted(spare, "spare file")} of ${size(bytes)}. CIREC deletes nothing.`);
  }

  /** The server decides what a change means for the group, so that the page always shows what the list will hold. */
  async function reload(changedGroup) {
    const place = [...list.children].indexOf(changedGroup);
    changedGroup.inert = true;
    await load();
    draw();
    list.children[place]?.querySelector("button").focus({ preventScroll: true });
  }

  await load();
  const more = () => {
    list.append(...groups.slice(shown, (shown += PAGE)).map((rows) => group(rows, reload)));
    return shown < groups.length;
  };
  const withEdits = h("label", {},
    h("input", { type: "checkbox", checked: Boolean(edits), onchange: ({ target }) => go(changed({ edits: target.checked && 1 })) }),
    " Also edits and bursts");
  const download = h("a.button.primary", { href: url("/spare-files"), download: true }, "Download the list of spare files");
  const element = h("section", {},
    heading("Duplicates", note, withEdits, groups.length > 0 && download),
    groups.length ? [list, endless(more)] : state("No duplicates", "No two files hold the same picture."));
  return { title: "Duplicates", element, ids: () => ids };
}
