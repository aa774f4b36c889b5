// Polls status.json and shows it. Whatever the server sends enters the page as text.

import { drawChart, historyMs } from "./chart.js";

const pollMs = 1000;
const patienceMs = 4000;
const stageLooks = {
  prep: ["blue", "check and order"],
  propose: ["amber", "write and fsync the log"],
  commit: ["violet", "wait for a quorum"],
  final: ["green", "apply and reply"],
};
const roleColours = {
  standalone: "green", leader: "green", follower: "blue", observer: "violet",
  "catching up": "amber", "read-only": "amber", looking: "red", disconnected: "red",
};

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

// rates describes the time between two samples of the same run of the server.
function rates(before, now) {
  if (before?.started !== now.started) before = now;
  const seconds = (now.uptime - before.uptime) / 1000;
  const stages = now.stages.map((stage, i) => {
    const [batches, items, spent] = ["batches", "items", "time"].map((key) => stage[key] - before.stages[i][key]);
    return { ...stage, rate: ratio(batches, seconds), flow: ratio(items, seconds), size: ratio(items, batches), mean: ratio(spent, batches) };
  });
  const writes = now.writes - before.writes;
  return {
    reads: ratio(now.reads - before.reads, seconds), writes: ratio(writes, seconds), applied: stages[3].flow,
    latency: ratio(now.writeTime - before.writeTime, writes), log: stages[1].mean, stages,
  };
}

function showState(label, colour, alert) {
  byId("mode").textContent = label;
  byId("mode").className = `badge ${colour}`;
  byId("alert").hidden = !alert;
  // A screen reader announces the alert each time it is set.
  if (byId("alert").textContent !== alert) byId("alert").textContent = alert;
  document.title = `Paddock: ${label}`;
}

function trouble(s) {
  return [
    s.stopping && "This server is stopping.",
    !s.mode && `This server is not serving (${s.obstacle}).`,
    s.mode === "read-only" && "No quorum: this server serves only read-only clients.",
    s.shortOfSpace && "Disk or memory is short: writes that grow the data are refused.",
    s.digestMismatches > 0 && "A follower’s state has differed from this server’s. The log names it.",
  ].filter(Boolean).join(" ");
}

function showStages(stages) {
  const longest = Math.max(...stages.map((stage) => stage.mean ?? 0));
  byId("stages").replaceChildren(...stages.map((stage) => {
    const [colour, job] = stageLooks[stage.name];
    const bar = element("div", `bar ${colour}`);
    bar.style.width = `${100 * (ratio(stage.mean, longest) ?? 0)}%`;
    const figures = [count(stage.depth), count(stage.rate), orDash(digits)(stage.size), time(stage.p99), time(stage.mean)];
    return element("tr", "",
      element("td", "", element("b", "", stage.name), " ", element("small", "", job)),
      ...figures.map((text) => element("td", "number", text)), element("td", "", bar));
  }));
}

function showMembers(s) {
  byId("members").replaceChildren(...s.members.map((m) => element("tr", "",
    element("td", "", element("b", "", m.id), " ", element("small", "", m.id === s.id ? "this server" : "")),
    element("td", "", m.address),
    element("td", "", m.voter ? "yes" : "no"),
    element("td", "", element("span", `badge ${roleColours[m.role] ?? ""}`, m.role || "unknown")),
    element("td", "number", count(m.lag)))));
  byId("members-note").hidden = !["follower", "observer"].includes(s.mode);
}

function show(s, recent) {
  showState(s.mode || "no quorum", roleColours[s.mode] ?? "red", trouble(s));
  const texts = {
    about: `${s.standalone ? "" : `server ${s.id} · `}version ${s.version} · up ${age(s.uptime)} · zxid ${s.zxid}`,
    reads: count(recent.reads), writes: count(recent.writes), latency: time(recent.latency), connections: count(s.connections),
    sessions: count(s.sessions), watches: count(s.watches), znodes: count(s.znodes), memory: size(s.treeBytes),
  };
  for (const [id, text] of Object.entries(texts)) byId(id).textContent = text;
  showStages(recent.stages);
  showMembers(s);
}

async function fetchSample() {
  const response = await fetch("status.json", { signal: AbortSignal.timeout(patienceMs) });
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

let points = [];
let previous;
let heardAt = new Date();

function drawCharts() {
  drawChart(byId("throughput-chart"), points, { reads: "blue", writes: "green", applied: "violet" }, compact);
  drawChart(byId("latency-chart"), points, { log: "amber", latency: "green" }, time);
}

async function poll() {
  const sample = await fetchSample().catch(() => undefined);
  setTimeout(poll, pollMs);
  const point = { at: performance.now(), ...(sample && rates(previous, sample)) };
  points = [...points.filter((p) => point.at - p.at <= historyMs), point];
  previous = sample;
  document.body.classList.toggle("stale", !sample);
  if (sample) {
    heardAt = new Date();
    show(sample, point);
  } else {
    showState("unreachable", "red", `This server has not answered since ${heardAt.toLocaleTimeString()}. The figures below are from then.`);
  }
  drawCharts();
}

addEventListener("resize", drawCharts);
poll();
