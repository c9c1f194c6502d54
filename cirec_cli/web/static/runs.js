// The stored experiments, and the report of one.

import { address, get, url } from "./api.js";
import { h, heading, state } from "./dom.js";

export async function runs({ run }) {
  if (run) {
    await get("run", { run });
    const element = h("section", {},
      h("nav.way", {}, h("a", { href: address("runs") }, "All runs")),
      h("iframe.report", { src: url("/report", { run }), title: `The report of run ${run}`, sandbox: "" }));
    return { title: `Run ${run}`, element };
  }
  const { rows } = await get("runs");
  const card = (row) => h("a.run", { href: address("runs", { run: row.run }) },
    h("strong", {}, `${row.run}. ${row.experiment}`),
    h("span", {}, row.methods.join(", ")),
    h("small", {}, `${new Date(row.created).toLocaleString()}, seed ${row.seed}`));
  const element = h("section", {},
    heading("Runs", "The experiments that this index has kept."),
    rows.length
      ? h("div.runs", {}, rows.reverse().map(card))
      : state("No experiments yet", "With labelled images, try ", h("code", {}, "cirec experiment precision"), "."));
  return { title: "Runs", element };
}
