// All the photos, or those of a folder or label.

import { address, get } from "./api.js";
import { counted, fill, h, heading, printable, state } from "./dom.js";
import { endlessGrid } from "./tiles.js";

const MOST_LINKS = 500;

function link(values, name, count, isCurrent) {
  return h("a", { href: address("browse", values), "aria-current": isCurrent && "page" },
    h("span", {}, printable(name)), count != null && h("small", {}, count.toLocaleString("en")));
}

/** A list of links, which gets a box to filter it when it is long. */
function links(title, items, make) {
  const list = h("div.links", {}, items.slice(0, MOST_LINKS).map(make));
  const oninput = ({ target }) => {
    const fitting = items.filter(({ name }) => name.toLowerCase().includes(target.value.toLowerCase()));
    fill(list, fitting.slice(0, MOST_LINKS).map(make));
  };
  const filter = h("input", { type: "search", placeholder: "Filter", "aria-label": `Filter ${title}`, oninput });
  return items.length > 0 && [h("h2", {}, title), items.length > 25 && filter, list];
}

export async function browse({ folder, label, unlabelled }, info) {
  const [{ ids }, folders] = await Promise.all([get("ids", { folder, label, unlabelled }), get("folders", { folder })]);
  const labelList = h("div");
  const update = ({ labels }) => fill(labelList, links("Labels",
    Object.entries(labels).map(([name, images]) => ({ name, images })),
    (each) => link({ label: each.name }, each.name, each.images, each.name === label)));
  const side = h("details.side", { open: matchMedia("(min-width: 761px)").matches },
    h("summary", {}, "Folders and labels"),
    h("div.links", {},
      link({}, "All photos", info.images, !folder && !label && !unlabelled),
      link({ unlabelled: 1 }, "Without a label", null, unlabelled)),
    links("Folders", folders.rows, (each) => link({ folder: each.folder }, each.name, each.images)),
    update(info));
  const way = folder && h("nav.way", { "aria-label": "Folders above" },
    folders.way.slice(0, -1).map((each) => link({ folder: each.folder }, each.name)));
  const title = label ?? (folder ? folders.way.at(-1)?.name ?? "Folder" : unlabelled ? "Without a label" : "All photos");
  const suggest = (folder || unlabelled) && ids.length > 0 &&
    h("a.button", { href: address("suggestions", { folder }) }, "Suggest labels");
  const content = h("section", {}, way,
    heading(printable(title), `${counted(ids.length, "image")}. Click one to find others like it.`, suggest),
    ids.length ? endlessGrid(ids) : state("Nothing here", unlabelled ? "Every image has a label." : "No image fits."));
  return { title, element: h("div.split", {}, side, content), ids: () => ids, relabels: true, update };
}
