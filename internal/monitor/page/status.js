// Polls status.json and shows it. Whatever the server sends enters the page as text.

import { drawChart, historyMs } from "./chart.js";

const pollMs = 1000;
const patienceMs = 4000;
const stageLooks = {
  waiting: ["grey", "for a turn, and in transit"],
  prep: ["blue", "check and order"],
  propose: ["amber", "write and fsync the log"],
  commit: ["violet", "then wait for a quorum"],
  final: ["green", "apply"],
};
const stateColours = { healthy: "green", degraded: "amber", down: "red", unknown: "grey" };

const byId = (id) => document.getElementById(id);
const orDash = (format) => (value) => (value === undefined ? "–" : format(value));
const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
const count = orDash(new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format);
const time = orDash((ms) => (ms < 1 ? `${digits(ms * 1000)} µs` : ms < 1000 ? `${digits(ms)} ms` : `${digits(ms / 1000)} s`));
const size = (bytes) => (bytes < 2 ** 20 ? `${Math.ceil(bytes / 1024)} KiB` : `${digits(bytes / 2 ** 20)} MiB`);

function age(ms) {
  const [unit, name] = [[86400e3, "d"], [3600e3, "h"], [60e3, "min"]].find(([length]) => ms >= 2 * length) ?? [1000, "s"];
  return `${Math.floor(ms / unit)} ${name}`;
}

// A mean of nothing, or a total that was reset, has no value.
const ratio = (part, whole) => (whole > 0 && part >= 0 ? part / whole : undefined);

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

// A cell's label stands in for its column's heading on a narrow screen.
function labelled(label, text) {
  const cell = element("td", "number", text);
  if (text) cell.dataset.label = label;
  return cell;
}

// A screen reader announces a live region each time it is set.
function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

const sentence = (text) => (text ? `${text[0].toUpperCase()}${text.slice(1)}.` : "");

// rates describes the time between two samples of the same run of the server.
function rates(before, now) {
  if (before?.started !== now.started) before = now;
  const seconds = (now.uptime - before.uptime) / 1000;
  const stages = now.stages.map((stage, i) => {
    const rise = (key) => stage[key] - before.stages[i][key];
    return {
      ...stage, rate: ratio(rise("batches"), seconds), flow: ratio(rise("items"), seconds), size: ratio(rise("items"), rise("batches")),
      mean: ratio(rise("time"), rise("batches")), own: ratio(rise("ownTime"), rise("ownItems")),
    };
  });
  const writes = now.writes - before.writes;
  return {
    reads: ratio(now.reads - before.reads, seconds), writes: ratio(writes, seconds), applied: stages[3].flow,
    latency: ratio(now.writeTime - before.writeTime, writes), log: stages[1].mean, stages,
  };
}

function showVerdict(id, subject, verdict) {
  const card = byId(id);
  card.hidden = !verdict;
  if (!verdict) return;
  card.className = `verdict ${stateColours[verdict.state]}`;
  setText(card.querySelector("h2"), `${subject} is ${verdict.state}`);
  setText(card.querySelector(".reason"), sentence(verdict.reason));
  setText(card.querySelector(".next"), verdict.next ? `${verdict.next}.` : "");
}

// A tab shows only the start of its title, so the worse verdict comes first.
function showVerdicts(s, server, ensemble) {
  const alone = s?.standalone ?? true;
  showVerdict("server-verdict", "This server", server);
  showVerdict("ensemble-verdict", "The ensemble", alone ? undefined : ensemble);
  let states = server.state;
  if (!alone && ensemble.state !== server.state) {
    states = server.state === "healthy" ? `ensemble ${ensemble.state}, server healthy` : `server ${server.state}, ensemble ${ensemble.state}`;
  }
  document.title = `${states} · Paddock${alone ? "" : ` ${s.id}`}`;
}

// The parts do not overlap. What the four stages leave of a write's latency, it spent waiting for them.
function showStages({ stages, latency }) {
  const staged = stages.reduce((sum, stage) => sum + (stage.own ?? 0), 0);
  const waiting = { name: "waiting", own: latency === undefined ? undefined : Math.max(0, latency - staged) };
  const total = staged + (waiting.own ?? 0);
  const rows = [waiting, ...stages].map((part) => {
    const [colour, job] = stageLooks[part.name];
    const bar = element("div", `bar ${colour}`);
    bar.style.width = `${100 * (ratio(part.own, total) ?? 0)}%`;
    const figures = part === waiting ? [] : [time(part.ownP99), count(part.depth), count(part.rate), orDash(digits)(part.size)];
    return element("tr", "",
      element("td", "", element("b", "", part.name), " ", element("small", "", job)),
      element("td", "number", time(part.own)), element("td", "", ...(part.own ? [bar] : [])),
      ...["p99", "queue", "batches/s", "size"].map((label, i) => labelled(label, figures[i] ?? "")));
  });
  const sum = element("tr", "total", element("td", "", "In all"), element("td", "number", time(total || undefined)), element("td", ""));
  byId("stages").replaceChildren(...rows, sum);
}

function memberRow(m, isSelf) {
  const name = element(m.page && !isSelf ? "a" : "span", "", element("b", "", `Server ${m.id}`));
  if (m.page && !isSelf) name.href = m.page;
  const { state, cause, reason } = m.verdict;
  const verdict = element("span", `badge ${stateColours[state]}`, cause && cause !== m.role ? `${state}: ${cause}` : state);
  verdict.title = sentence(reason);
  const notes = [isSelf && "this one", !m.voter && "no vote", m.shortOf && `short of ${m.shortOf}`].filter(Boolean).join(", ");
  return element("tr", "",
    element("td", "", name, ...(notes ? [" ", element("small", "", notes)] : [])),
    element("td", "", m.role), element("td", "", verdict), labelled("lag", count(m.lag)), labelled("at", m.address));
}

// A row that has not changed is left alone, so that its link keeps the focus.
function showMembers(s) {
  byId("members-section").hidden = s.standalone;
  const table = byId("members");
  s.members.forEach((m, i) => {
    const [row, shown] = [memberRow(m, m.id === s.id), table.rows[i]];
    if (!shown) return table.append(row);
    [...row.cells].forEach((cell, column) => cell.isEqualNode(shown.cells[column]) || shown.cells[column].replaceWith(cell));
  });
  while (table.rows.length > s.members.length) table.deleteRow(-1);
}

function show(s, recent) {
  showVerdicts(s, s.server, s.ensemble);
  const texts = {
    mode: s.role,
    about: `${s.standalone ? "" : `server ${s.id} · `}version ${s.version} · up ${age(s.uptime)} · zxid ${s.zxid}`,
    reads: count(recent.reads), writes: count(recent.writes), latency: time(recent.latency), connections: count(s.connections),
    sessions: count(s.sessions), watches: count(s.watches), znodes: count(s.znodes), memory: size(s.treeBytes),
  };
  for (const [id, text] of Object.entries(texts)) byId(id).textContent = text;
  showStages(recent);
  showMembers(s);
}

// The figures and the charts stay as they were, for as long as the server is silent.
function showSilence(last, heardAt) {
  const since = heardAt.toLocaleString();
  byId("mode").textContent = "unreachable";
  setText(byId("as-of"), `All below is as of ${since}, when the server last answered.`);
  showVerdicts(last,
    { state: "down", reason: `it has not answered this page since ${since}`, next: "check that it runs, and the network to its admin port" },
    { state: "unknown", reason: "this server cannot tell", next: "open another member’s page, or run paddock status" });
}

async function fetchSample() {
  const response = await fetch("status.json", { signal: AbortSignal.timeout(patienceMs) });
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

let points = [];
let last; // the latest sample
let silent = false;
let heardAt = new Date();

function drawCharts() {
  drawChart(byId("throughput-chart"), points, { reads: "blue", writes: "green", applied: "violet" }, compact);
  drawChart(byId("latency-chart"), points, { log: "amber", latency: "green" }, time);
}

async function poll() {
  const sample = await fetchSample().catch(() => undefined);
  setTimeout(poll, pollMs);
  if (sample) {
    // A point with no figures leaves a gap for the silence.
    const point = { at: performance.now(), ...rates(silent ? undefined : last, sample) };
    points = [...points.filter((p) => point.at - p.at <= historyMs), point];
    [last, heardAt] = [sample, new Date()];
    show(sample, point);
  } else {
    showSilence(last, heardAt);
  }
  silent = !sample;
  document.body.classList.toggle("stale", silent);
  byId("as-of").hidden = !silent || !last;
  drawCharts();
}

addEventListener("resize", drawCharts);
poll();
