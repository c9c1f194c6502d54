// The clusters, and the images of one. Naming a cluster gives its images that label.

import { address, changed, get, go } from "./api.js";
import { save } from "./changes.js";
import { counted, h, heading, printable, state } from "./dom.js";
import { methodChoice } from "./methods.js";
import { endlessGrid, picture } from "./tiles.js";

function naming(values, name) {
  const onsubmit = async (event) => {
    event.preventDefault();
    const { value } = event.target.querySelector("input");
    const { ids } = await get("cluster", { ...values, limit: 0 });
    await save("label", { id: ids, add: [value] }, `Labelled ${counted(ids.length, "image")} “${value}”.`);
  };
  return h("form.naming.writes", { onsubmit },
    h("input", {
      value: name, list: "labels", placeholder: "Name it", required: true, "aria-label": `Name cluster ${values.cluster}`,
    }),
    h("button", { title: "Add this label to every image of the cluster" }, "Name"));
}

async function one(values) {
  const { ids } = await get("cluster", { ...values, limit: 0 });
  const title = `Cluster ${values.cluster}`;
  const element = h("section", {},
    h("nav.way", {}, h("a", { href: changed({ cluster: null }) }, "All clusters")),
    heading(title, `${counted(ids.length, "image")}, the most typical first.`, naming(values)),
    ids.length ? endlessGrid(ids) : state("There is no such cluster", "Go back to all clusters."));
  return { title, element, ids: () => ids, relabels: true };
}

export async function clusters({ count, method, cluster }, info) {
  if (cluster) return one({ count, method, cluster });
  const { rows } = await get("clusters", { count, method });
  const card = (row) => h("article.cluster", {},
    h("a.mosaic", { href: address("clusters", { count, method, cluster: row.cluster }), "aria-label": `Open cluster ${row.cluster}` },
      row.nearest.map((id) => picture({ id }, ""))),
    h("h2", {}, row.name ? printable(row.name) : `Cluster ${row.cluster}`, h("small", {}, counted(row.images, "image"))),
    naming({ count, method, cluster: row.cluster }));
  const howMany = h("label", {}, "Groups ", h("input.number", {
    type: "number", min: 1, value: count, placeholder: "auto", onchange: ({ target }) => go(changed({ count: target.value })),
  }));
  const element = h("section", {},
    heading("Clusters", `${counted(rows.length, "group")} of images that look alike. Name one to label its images.`,
      howMany, methodChoice(info, method)),
    h("div.clusters", {}, rows.map(card)));
  return { title: "Clusters", element, redraws: true };
}
