// Choosing among the methods that the index holds.

import { changed, go } from "./api.js";
import { h } from "./dom.js";

/** Words use whichever method understands them, unless one is chosen. */
export function methodChoice(info, method, forWords = false) {
  const option = (value, name) => h("option", { value, selected: value === (method ?? "") }, name);
  return info.methods.length > 1 && h("label", {}, "Method ",
    h("select", { onchange: ({ target }) => go(changed({ method: target.value })) },
      option("", forWords ? "any that knows words" : `${info.method} (default)`),
      info.methods.filter(({ name }) => forWords || name !== info.method).map(({ name }) => option(name, name))));
}
