// Saving changes in order, saying when one has to wait, and undoing them.

import { post } from "./api.js";
import { byId, counted, h } from "./dom.js";

const BUSY = 503;
let queue = Promise.resolve();
let waiting = 0;
const steps = []; // this tab's changes, by the numbers that the server gave them

/** Shows a message, which replaces the last of its kind. Without `lasting`, it goes by itself. */
export function notice(kind, message, { action, onclick, lasting } = {}) {
  dismiss(kind);
  const box = h(`div.notice.${kind}`, {}, h("span", {}, message));
  if (action) box.append(h("button", { onclick: () => (box.remove(), onclick?.()) }, action));
  byId("notices").append(box);
  if (!lasting) setTimeout(() => box.remove(), 7000);
}

export const dismiss = (kind) => byId("notices").querySelector(`.${kind}`)?.remove();

export const complain = (message) => notice("problem", message, { action: "Close", lasting: true });

/** Resolves to the server's answer once the change is saved, or to null if it cannot be. */
function send(name, body) {
  waiting += 1;
  queue = queue.then(async () => {
    for (;;) {
      try {
        const answer = await post(name, name === "undo" ? { step: steps.at(-1) ?? 0 } : body);
        name === "undo" ? steps.pop() : steps.push(answer.step);
        byId("undo").disabled = !steps.length;
        return answer;
      } catch (error) {
        if (error.status !== BUSY) return complain(`Not saved. ${error.message}`), null;
        const message = `${counted(waiting, "change")} not saved yet. ${error.message.split(". ")[0]}. This page keeps trying.`;
        notice("waiting", message, { lasting: true });
        await new Promise((resume) => setTimeout(resume, 1000));
      }
    }
  }).finally(() => (--waiting ? null : dismiss("waiting")));
  return queue;
}

/** Saves a change, and says `done` with an offer to undo it. Resolves to whether it was saved. */
export async function save(name, body, done) {
  if (!(await send(name, body))) return false;
  notice("saved", done, { action: "Undo", onclick: undo });
  dispatchEvent(new CustomEvent("saved", { detail: { ids: body.id } }));
  return true;
}

export async function undo() {
  const answer = await send("undo");
  if (!answer) return;
  notice("saved", `Undone, for ${counted(answer.images, "image")}.`);
  dispatchEvent(new CustomEvent("saved", { detail: { undone: true } }));
}

addEventListener("beforeunload", (event) => waiting && event.preventDefault());
