// Draws /status.json each second. Whatever users have named only ever becomes a text node or an attribute's value.
const REFRESH_MS = 1000;
const PATIENCE_MS = 10000;
const LOST_SHOWN_MS = 10 * 60 * 1000;
const MOST_TILES = 48; // a larger mesh has tiles only for devices in trouble
const JOB_COLOURS = ["#0e8a8a", "#6a5acd", "#c2479b", "#4f8a22", "#2a6fd0", "#a8641c", "#64748b"];
const SVG_TAGS = new Set(["svg", "path", "line", "text", "circle", "title"]);
const TONES = {
  running: "good", busy: "good", assigned: "good", waiting: "warn", restoring: "warn", draining: "warn", slow: "warn",
  detached: "bad", failed: "bad", "set aside": "bad", lost: "bad",
};

const byId = (id) => document.getElementById(id);

// As in a terminal, what would act instead of showing is spelled out.
/** @type {(text: string) => string} */
const printable = (text) =>
  text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (c) => encodeURIComponent(c).replaceAll("%", "\\x").toLowerCase());

/**
 * @param {string} kind a tag and its classes: "p.quiet"
 * @param {...(Node|string|Object|Array|false)} parts children, and objects of attributes
 * @returns {Element}
 */
function make(kind, ...parts) {
  const [tag, ...classes] = kind.split(".");
  const node = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  for (const part of parts.flat(2).filter(Boolean)) {
    if (typeof part === "string") node.append(printable(part));
    else if (part instanceof Node) node.append(part);
    else {
      const { style = {}, ...attributes } = part;
      for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
      for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, printable(String(value)));
    }
  }
  return node;
}

// A part of the page is left alone if it is the same, or if the reader has selected text in it.
function show(id, ...parts) {
  const place = byId(id), fresh = make("div", ...parts), selection = getSelection();
  if (fresh.innerHTML === place.innerHTML || (!selection.isCollapsed && place.contains(selection.anchorNode))) return;
  const scrolled = place.querySelector("ul")?.scrollTop;
  place.replaceChildren(...fresh.childNodes);
  if (scrolled) place.querySelector("ul")?.scrollTo(0, scrolled);
}

// ---- Words ----

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const percent = (part) => `${(100 * part).toFixed(2)}%`;
const nameOf = (job) => job.name || job.job;
const clock = (ms) => new Date(ms).toLocaleTimeString([], { hourCycle: "h23" });
const pill = (state) => make(`span.pill.${TONES[state] ?? "quiet"}`, state);

// NaN and the infinities arrive as strings.
function figure(value, digits = 3) {
  const number = Number(Number(value).toPrecision(digits)), size = Math.abs(number);
  return Number.isFinite(number) && size && (size < 1e-3 || size >= 1e6) ? number.toExponential() : String(number);
}

function inUnits(value, units) {
  const [size, name] = units.findLast(([least]) => value >= least) ?? units[0];
  return value ? `${figure(value / size)} ${name}` : "0";
}

const bytes = (n) => inUnits(n, ["B", "KiB", "MiB", "GiB", "TiB"].map((name, power) => [1024 ** power, name]));
const duration = (s) => inUnits(s, [[1e-6, "µs"], [1e-3, "ms"], [1, "s"], [60, "min"], [3600, "h"], [86400, "days"]]);
const roughly = (s) => duration(s < 60 ? Math.max(1, Math.round(s)) : Math.round(s / 60) * 60);

// A job keeps its colour, which is the least used when it is first seen.
const colours = new Map();

function chooseColours(jobs) {
  for (const id of colours.keys()) if (!jobs.some((job) => job.job === id)) colours.delete(id);
  const uses = (colour) => [...colours.values()].filter((other) => other === colour).length;
  for (const { job } of jobs)
    if (!colours.has(job)) colours.set(job, JOB_COLOURS.reduce((best, next) => (uses(next) < uses(best) ? next : best)));
}

const tint = (id) => ({ style: colours.has(id) ? { "--job": colours.get(id) } : {} });

// ---- Charts. They are laid out in percentages, so they fit any width ----

function roundNumbers(least, most, wanted) {
  const rough = (most - least) / wanted, power = 10 ** Math.floor(Math.log10(rough));
  const gap = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10), first = Math.floor(least / gap);
  return Array.from({ length: Math.ceil(most / gap) - first + 1 }, (_, index) => (first + index) * gap);
}

function plot(points, faults, format, fromZero) {
  const values = points.map((point) => point.value).filter(Number.isFinite);
  const most = Math.max(...values), least = fromZero ? 0 : Math.min(...values);
  const margin = most - least > Math.abs(most) * 1e-6 ? 0 : Math.abs(most) / 10 || 1;
  const levels = roundNumbers(least - margin, most + margin, 4);
  const first = points[0].step, last = Math.max(points.at(-1).step, first + 1);
  const x = (step) => (step - first) / (last - first);
  const y = (value) => 1 - (value - levels[0]) / (levels.at(-1) - levels[0]);
  const path = points.map(({ step, value }, index) => {
    const place = `${x(step).toFixed(4)} ${y(value).toFixed(4)}`;
    return !Number.isFinite(value) ? "" : Number.isFinite(points[index - 1]?.value) ? `L${place}` : `M${place}h0`;
  });
  const upright = (step, why, tone = "bad") => {
    const at = percent(x(step));
    return make(`line.mark.${tone}`, { x1: at, x2: at, y2: "100%" }, make("title", why));
  };
  const broken = points.find((point) => !Number.isFinite(point.value));
  return [
    levels.map((level) => [
      make("line.rule", { x2: "100%", y1: percent(y(level)), y2: percent(y(level)) }),
      make("text", { x: -6, y: percent(y(level)), dy: 3, "text-anchor": "end" }, format(level)),
    ]),
    roundNumbers(first, last, 5)
      .filter((step) => step >= first && step <= last && Number.isInteger(step))
      .map((step) => make("text", { x: percent(x(step)), y: "100%", dy: 14, "text-anchor": "middle" }, String(step))),
    faults.filter(({ step }) => step >= first && step <= last).map((fault) => upright(fault.step, fault.text, toneOf(fault))),
    broken && upright(broken.step, `${broken.value} by step ${broken.step}`),
    make("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, make("path.curve", { d: path.join("") })),
  ].flat(2);
}

function chart(title, now, points, ...rest) {
  const drawable = points.some((point) => Number.isFinite(point.value));
  return make(
    "figure.chart",
    make("figcaption.row", make("span.quiet.name", title), make("b", now)),
    drawable ? make("div.plot", make("svg", { role: "img", "aria-label": `${title} by step` }, plot(points, ...rest)))
             : make("p.quiet", "Nothing to draw yet."),
  );
}

// ---- Jobs ----

function sharesOf({ step_ns, compute_ns, collective_ns, input_ns }) {
  const busy = compute_ns + collective_ns + input_ns, whole = Math.max(step_ns, busy);
  const parts = { compute: compute_ns, collectives: collective_ns, input: input_ns, idle: whole - busy };
  return Object.entries(parts).map(([name, ns]) => ({
    share: ns / whole, colour: `var(--${name})`, words: `${name} ${Math.round((100 * ns) / whole)}%`,
  }));
}

const meter = (share) => make("div.bar", make("span", { style: { width: percent(Math.min(share, 1)) } }));

const paceBar = (pace) =>
  make("div.bar", pace.step_ns && sharesOf(pace).map(({ share, colour, words }) =>
    make("span", { title: words, style: { width: percent(share), "--part": colour } })));

function progressOf(job) {
  const done = job.state === "ended" ? Math.min(job.step + 1, job.total_steps || Infinity) : Math.max(job.step, 0);
  const step = `step ${done.toLocaleString("en")}`;
  if (!job.total_steps) return step;
  const left = job.state === "running" && ((job.total_steps - done) * job.pace.step_ns) / 1e9;
  return `${step} of ${job.total_steps.toLocaleString("en")}${left > 0 ? ` · ${roughly(left)} left` : ""}`;
}

function jobCard(job, events) {
  const faults = events.filter((event) => event.job === job.job && event.is_fault);
  const facts = [job.user, count(job.devices, "device") + (job.workers.length ? ` on ${count(job.workers.length, "worker")}` : "")];
  if (job.recoveries) facts.push(job.recoveries === 1 ? "1 recovery" : `${job.recoveries} recoveries`);
  return make(
    "article.card.job", tint(job.job),
    make("div.row", make("h3.name", { title: job.job }, nameOf(job)), pill(job.state),
         make("span.quiet", facts.filter(Boolean).join(" · ")), make("span.end", progressOf(job))),
    job.reason && make(job.state === "failed" ? "p.bad" : "p.warn", job.reason),
    job.stalled_ns > Math.max(10e9, 5 * job.pace.step_ns) &&
      make("p.warn", `Its workers have completed nothing for ${roughly(job.stalled_ns / 1e9)}.`),
    make("div.charts",
         job.step_seconds.length &&
           chart("step time", job.pace.step_ns && duration(job.pace.step_ns / 1e9), job.step_seconds, faults, duration, true),
         job.loss_name && chart(job.loss_name, figure(job.loss, 4), job.losses, faults, (value) => figure(value, 6), false)),
    job.pace.step_ns && [
      paceBar(job.pace),
      make("div.row.key", sharesOf(job.pace).map(({ colour, words }) => make("span", { style: { "--part": colour } }, words))),
    ],
  );
}

// ---- The mesh ----

const healthOf = (worker) => (worker.lag_ns ? "slow" : worker.state);
const isTroubled = (worker) => ["warn", "bad"].includes(TONES[healthOf(worker)]);
const memoryOf = (worker) => `${bytes(worker.memory_used_bytes)} of ${bytes(worker.memory_limit_bytes)}`;
const fullness = (worker) => worker.memory_used_bytes / (worker.memory_limit_bytes || 1);

function deviceTile(worker, job) {
  const carried = worker.logical_devices;
  return make(
    worker.lag_ns ? "div.card.device.slow" : "div.card.device", tint(worker.job),
    make("div.row", make("b.name", { title: `${worker.name} at ${worker.address}` }, worker.name),
         make("span.end", pill(healthOf(worker)))),
    make("p.quiet.name", `${worker.device} in ${worker.domain}`),
    make("div.row", job ? make("span.name", nameOf(job)) : make("span.quiet", "no job"),
         carried.length && make("span.carried.end", { title: "its logical devices" },
                              carried.length > 1 ? `${carried[0]}–${carried.at(-1)}` : `${carried[0]}`)),
    paceBar(worker.pace),
    make("div.row.quiet", "memory", make("span.end", memoryOf(worker))),
    meter(fullness(worker)),
  );
}

function deviceCell(worker, job) {
  const title = [worker.name, worker.domain, healthOf(worker), job ? nameOf(job) : "no job", memoryOf(worker)].join(" · ");
  const style = { ...tint(worker.job).style, "--used": percent(fullness(worker)) };
  return make(`div.cell.${TONES[healthOf(worker)] ?? "quiet"}`, { title, style });
}

function lostTiles({ events, workers, time_ms }) {
  const newest = new Map(events.filter(({ kind }) => kind.startsWith("worker_")).map((event) => [event.worker, event]));
  for (const { name } of workers) newest.delete(name);
  return [...newest.values()]
    .filter((event) => event.kind === "worker_lost" && time_ms - event.time_ms < LOST_SHOWN_MS)
    .map((event) => make("div.card.device.lost", make("div.row", make("b.name", event.worker), make("span.end", pill("lost"))),
                         make("p.quiet", `at ${clock(event.time_ms)}`)));
}

function mesh(status) {
  const jobs = new Map(status.jobs.map((job) => [job.job, job]));
  const { compare } = new Intl.Collator("en", { numeric: true });
  const workers = [...status.workers].sort((a, b) => compare(a.domain, b.domain) || compare(a.name, b.name));
  const dense = workers.length > MOST_TILES;
  return [
    !workers.length && make("p.card.quiet", "No worker has joined. ", make("code", "shoal worker"), " starts one."),
    dense && make("div.card.dense", workers.map((worker) => deviceCell(worker, jobs.get(worker.job)))),
    (dense ? workers.filter(isTroubled).slice(0, MOST_TILES) : workers).map((each) => deviceTile(each, jobs.get(each.job))),
    lostTiles(status),
  ];
}

// ---- The side ----

const list = (items, ifNone) => (items.length ? make("ul", items) : make("p.quiet", ifNone));

const straggler = (worker) =>
  make("li", make("b.warn", worker.name), ` takes ${duration(worker.lag_ns / 1e9)} longer each step than its peers.`);

const queued = (job) =>
  make("li", make("div.row", make("b.name", nameOf(job)), make("span.quiet", `${job.user} · ${count(job.devices, "device")}`),
                  make("span.end.quiet", roughly(job.state_ns / 1e9))),
       make("p", job.reason));

const toneOf = ({ is_fault, kind }) =>
  kind === "straggler" ? "warn" : is_fault ? "bad" : ["job_recovered", "straggler_cleared"].includes(kind) ? "good" : "quiet";

function timeline({ events, time_ms }) {
  if (!events.length) return make("p.quiet", "Nothing has happened yet.");
  const span = Math.max(time_ms - events[0].time_ms, 1000);
  const lanes = { bad: 6, warn: 6, good: 14, quiet: 22 };
  const dot = (event) =>
    make(`circle.${toneOf(event)}`, { cx: percent(1 - (time_ms - event.time_ms) / span), cy: lanes[toneOf(event)], r: 4 },
         make("title", event.text));
  const line = (event) =>
    make("li", make("time.quiet", { title: new Date(event.time_ms).toString() }, clock(event.time_ms)),
         make(`span.${toneOf(event)}`, event.text));
  return [
    make("svg", { "aria-hidden": true }, make("line.rule", { x2: "100%", y1: 22, y2: 22 }), events.map(dot),
         make("text", { y: 38 }, `${roughly(span / 1000)} ago`), make("text", { x: "100%", y: 38, "text-anchor": "end" }, "now")),
    make("ul", events.map(line).reverse()),
  ];
}

function draw(status) {
  const { workers, jobs, events } = status;
  const waits = (job) => job.state === "waiting", placed = jobs.filter((job) => !waits(job) || job.launches);
  chooseColours([...jobs, ...status.ended_jobs]);
  show("summary", [count(workers.length, "worker"), count(jobs.length, "job"),
                   `up ${roughly((status.time_ms - status.started_ms) / 1000)}`, `version ${status.version}`].join(" · "));
  show("jobs", placed.length ? placed.map((job) => jobCard(job, events)) : make("p.card.quiet", "No job is running."));
  show("ended", status.ended_jobs.map((job) => jobCard(job, events)).reverse());
  show("mesh", mesh(status).flat());
  show("stragglers", list(workers.filter((worker) => worker.lag_ns).map(straggler), "No worker holds up its peers."));
  show("queue", list(jobs.filter(waits).map(queued), "No job is waiting."));
  show("timeline", timeline(status));
}

// ---- Asking. The token lasts as long as the tab, and is sent only in a header ----

function askForToken(refused) {
  sessionStorage.removeItem("token");
  document.querySelector("main").hidden = true;
  byId("login").hidden = false;
  byId("token").value = "";
  byId("token").focus();
  show("refusal", refused && "The coordinator refused that token.");
  show("link");
  return new Promise((resolve) => {
    byId("login").onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem("token", byId("token").value.trim().replace(/[^!-~]/g, "?"));
      resolve();
    };
  });
}

/** @returns {Promise<Object|undefined>} the status, or nothing if the coordinator does not answer */
async function ask() {
  for (;;) {
    const token = sessionStorage.getItem("token"), headers = token ? { Authorization: `Bearer ${token}` } : {};
    const response = await fetch("status.json", { headers, signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => {});
    if (response?.status !== 401) return response?.ok ? response.json().catch(() => {}) : undefined;
    await askForToken(token !== null);
  }
}

let heardMs;

async function refresh() {
  try {
    if (document.hidden && heardMs) return;
    const status = await ask(), main = document.querySelector("main");
    heardMs = status ? Date.now() : heardMs;
    main.classList.toggle("stale", !status);
    show("link", status ? make("span.pill.good", "live")
                        : make("span.pill.bad", `no answer from the coordinator${heardMs ? ` since ${clock(heardMs)}` : ""}`));
    if (!status) return;
    byId("login").hidden = true;
    main.hidden = false;
    draw(status);
  } finally {
    setTimeout(refresh, REFRESH_MS);
  }
}

refresh();
