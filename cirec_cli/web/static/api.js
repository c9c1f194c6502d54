// Talking to the server, and the addresses of views.

const token = new URLSearchParams(location.search).get("token");

function query(values) {
  const given = Object.entries(values).filter(([, value]) => value != null && value !== false && `${value}` !== "");
  return `${new URLSearchParams(given)}`.replaceAll("%2C", ",");
}

export const url = (path, values = {}) => `${path}?${query({ ...values, token })}`;

async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw Object.assign(new Error("CIREC is not answering. Is cirec serve still running?"), { status: 0 });
  });
  const isJson = response.headers.get("content-type")?.includes("json");
  const body = isJson ? await response.json() : { error: await response.text() };
  if (!response.ok) throw Object.assign(new Error(body.error), { status: response.status });
  return body;
}

export const get = (name, values) => request(url(`/api/${name}`, values));

export const post = (name, body = {}) =>
  request(url(`/api/${name}`), { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body) });

/** The address of a view, such as "#/search?id=7". */
export const address = (view, values = {}) => `#/${view}${query(values) && "?"}${query(values)}`;

/** The view and the values in the address bar. */
export function here() {
  const [view, values] = location.hash.replace(/^#\/?/, "").split("?");
  return { view: view || "browse", values: Object.fromEntries(new URLSearchParams(values)) };
}

/** The address of this view with some values changed. */
export const changed = (values) => address(here().view, { ...here().values, ...values });

export const go = (to) => location.assign(to);

export const idsOf = (text) => (text ? text.split(",").map(Number) : []);
