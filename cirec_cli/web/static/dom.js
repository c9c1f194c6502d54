// Building elements. Text is only ever added as text, so a name or label cannot become markup.

export const byId = (id) => document.getElementById(id);

/** `h("a.big", {href, onclick}, ...children)`. Children that are null or false are left out. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** What a view shows when it has nothing else to: why, and what to do next. */
export const state = (title, ...advice) => h("div.state", {}, h("h2", {}, title), h("p", {}, ...advice));

export const heading = (title, note, ...controls) =>
  h("div.heading", {}, h("div", {}, h("h1", {}, title), note && h("p", {}, note)), h("div.controls", {}, controls));

export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const size = (bytes) => (bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`);

/** Spells out characters that would hide or reverse the text around them. */
export const printable = (text) =>
  text.replace(/[\p{Cc}\p{Cs}\p{Bidi_Control}]/gu, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`);

export const fileName = (path) => printable(path.split(path.startsWith("/") ? "/" : "\\").pop());

/** Calls `more` whenever the end of a list comes near the screen, until it returns false. */
export function endless(more) {
  const end = h("div.end");
  const watcher = new IntersectionObserver(async (seen) => {
    if (!seen.at(-1).isIntersecting) return;
    watcher.disconnect();
    try {
      fill(end);
      if (await more()) watcher.observe(end);
    } catch (error) {
      fill(end, error.message, h("button", { onclick: () => watcher.observe(end) }, "Try again"));
    }
  }, { rootMargin: "900px" });
  watcher.observe(end);
  return end;
}
