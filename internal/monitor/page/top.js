// Polls top.json and shows its tables. Whatever the server sends enters the page as text.

const pollMs = 2000;
const patienceMs = 4000;
const rows = 5;

const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;
const count = new Intl.NumberFormat("en").format;
const rate = (value) => (value < 100 ? digits(value) : count(Math.round(value)));

function size(bytes) {
  const [unit, name] = [[2 ** 20, "MiB"], [2 ** 10, "KiB"]].find(([length]) => bytes >= length) ?? [1, "B"];
  return `${digits(bytes / unit)} ${name}`;
}

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Each name is isolated, so that text from right to left cannot reorder its neighbours.
const named = (name, ...details) => [
  element("bdi", {}, name),
  ...details.filter(Boolean).map((detail) => element("small", {}, element("bdi", {}, detail))),
];
const client = (c, detail) => named(c.address, c.closed ? `${count(c.closed)} closed` : c.session, c.identity, detail);
const pathFigures = { "Reads/s": (p) => rate(p.reads), "Writes/s": (p) => rate(p.writes) };

const tables = [
  { key: "byRequests", title: "Clients by requests", name: client, figures: { "Requests/s": (c) => rate(c.requests) } },
  { key: "byBytes", title: "Clients by bytes", name: client, figures: { "In/s": (c) => size(c.bytesIn), "Out/s": (c) => size(c.bytesOut) } },
  { key: "byWatches", title: "Clients by watches", name: client, figures: { Watches: (c) => count(c.watches) } },
  { key: "byErrors", title: "Clients by errors", name: (c) => client(c, c.lastError), figures: { "Errors/s": (c) => rate(c.errors) } },
  { key: "paths", title: "Busiest paths", name: (p) => named(p.path, `from ${p.from}`), figures: pathFigures },
  { key: "parents", title: "Busiest parents", name: (p) => named(p.path.replace(/\/?$/, "/*"), `from ${p.from}`), figures: pathFigures },
];

const span = element("small", {});
const note = element("p", { className: "quiet note" });
const refusal = element("p", { className: "refusal", role: "alert" });
const user = element("input", { placeholder: "Super user", ariaLabel: "Super user", autocomplete: "username", required: true });
const password = element("input", { type: "password", placeholder: "Password", ariaLabel: "Password", autocomplete: "current-password", required: true });
const form = element("form", {}, user, password, element("button", {}, "Show all"));

for (const table of tables) table.body = element("tbody", { id: `top-${table.key}` });
document.head.append(element("link", { rel: "stylesheet", href: "top.css" }));
document.querySelector("main").append(element("div", { id: "top" },
  element("section", {}, element("h2", {}, "Who is doing this?", " ", span), note, form, refusal),
  ...tables.map(({ title, figures, body, key }) => element("section", {},
    element("h2", {}, title),
    element("table", {},
      element("thead", {}, element("tr", {},
        element("th", {}, key.startsWith("by") ? "Client" : "Path"),
        ...Object.keys(figures).map((heading) => element("th", { className: "number" }, heading)))),
      body)))));

function show({ top, superUser }) {
  span.textContent = `on this server, over the last ${Math.round(top.seconds)} s`;
  note.textContent = superUser
    ? "Paths are estimated from a sample. paddock top adds up all the members."
    : "Only the super user sees identities and all paths. The password goes to this server alone, and is not stored.";
  const hidden = "Hidden. Sign in above, run paddock top, or set admin.publicPaths=true.";
  form.hidden = superUser;
  for (const { key, name, figures, body } of tables) {
    const lines = top[key].map((row) => element("tr", {},
      element("td", {}, ...name(row)),
      ...Object.values(figures).map((figure) => element("td", { className: "number" }, figure(row)))));
    const nothing = top.hidesPaths && !key.startsWith("by") ? hidden : "None";
    if (lines.length === 0) lines.push(element("tr", {}, element("td", { className: "quiet", colSpan: 3 }, nothing)));
    body.replaceChildren(...lines);
  }
}

let headers = {};

async function refresh() {
  const sent = headers;
  const response = await fetch(`top.json?rows=${rows}`, { headers: sent, signal: AbortSignal.timeout(patienceMs) });
  const answer = await response.json();
  if (sent !== headers) return;
  if (response.ok) {
    show(answer);
  } else if (response.status === 403) {
    headers = {};
    refusal.textContent = answer.error;
  }
}

// The page's own banner says when the server does not answer.
const refreshQuietly = () => refresh().catch(() => {});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  // A header holds bytes, and the server hashes the password as UTF-8.
  const bytes = new TextEncoder().encode(`digest ${user.value}:${password.value}`);
  headers = { Authorization: String.fromCharCode(...bytes) };
  password.value = "";
  refusal.textContent = "";
  refreshQuietly();
});

async function poll() {
  if (!document.hidden) await refreshQuietly();
  setTimeout(poll, pollMs);
}

poll();
