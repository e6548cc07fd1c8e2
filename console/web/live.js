// The live page: takes pictures from the server, and keeps the floor, the timeline and the lists up to date.

const KEPT_S = 1800;
const LISTS_GAP_MS = 450;
const SILENCE_MS = 5000;
const RETRY_MS = 1000;

/** The spells of the last half hour, each situation in a lane of its own. */
class Past {
  spells = [];
  open = new Map();
  until = 0;

  /** From `t` on the situation has these members. With none, it has ended. */
  see(t, id, members, agreed) {
    const old = this.open.get(id);
    if (old?.members.join("\n") === members.join("\n")) return;
    if (old) Object.assign(old, { end: t, last: !members.length });
    this.open.delete(id);
    if (!members.length) return;
    const taken = new Set(old ? [] : [...this.open.values()].map((spell) => spell.lane));
    let lane = old?.lane ?? 0;
    while (taken.has(lane)) lane++;
    const spell = { start: t, end: t, members, agreed, lane, first: !old };
    this.open.set(id, spell);
    this.spells.push(spell);
  }

  follow({ t, situations }) {
    const present = new Set(situations.map((each) => each.id));
    for (const id of [...this.open.keys()]) if (!present.has(id)) this.see(t, id, []);
    for (const each of situations) this.see(t, each.id, each.members, each.head != null);
    for (const spell of this.open.values()) spell.end = t;
    this.spells = this.spells.filter((spell) => spell.end > t - KEPT_S && spell.start <= t);
    this.until = t;
  }

  /** Takes in the server's log of changes. A server that began after our last picture knows nothing of the gap. */
  resume(changes) {
    if (!changes.length || changes[0][0] > this.until) {
      for (const id of [...this.open.keys()]) this.see(this.until, id, []);
    }
    for (const change of changes) if (change[0] > this.until) this.see(...change);
  }
}

const past = new Past();
const floor = new Floor(byId("floor"), { glide: true, onPick: select });
const timeline = new Timeline(byId("timeline"), {
  format: (t, step) => timeOfDay(t).slice(0, step < 60 ? 8 : 5),
});
let picture = { t: Date.now() / 1000, situations: [], people: [], links: [], devices: [], gestures: [] };
let people = new Map();
let selected = [];
let testimonies = null;
let span = 0;
let listedAt = -Infinity;

function address(path, query = {}) {
  const token = new URLSearchParams(location.search).get("token");
  return `${path}?${new URLSearchParams(token ? { ...query, token } : query)}`;
}

/** Browsers give up on some failures and never notice others, so this reconnects by itself. */
function connect() {
  const events = new EventSource(address("events"));
  let watchdog = setTimeout(lose, SILENCE_MS);
  function lose() {
    events.close();
    clearTimeout(watchdog);
    showStatus("Reconnecting…", true);
    setTimeout(connect, RETRY_MS);
  }
  events.onerror = lose;
  events.addEventListener("past", ({ data }) => past.resume(JSON.parse(data)));
  events.addEventListener("picture", ({ data }) => {
    clearTimeout(watchdog);
    watchdog = setTimeout(lose, SILENCE_MS);
    showStatus("Live", false);
    picture = JSON.parse(data);
    past.follow(picture);
    show(performance.now() > listedAt + LISTS_GAP_MS);
    askAboutPair();
  });
}

function showStatus(text, offline) {
  render(byId("status"), text);
  document.body.classList.toggle("offline", offline);
}

function select(id) {
  const others = selected.filter((each) => each !== id);
  if (id == null) selected = [];
  else selected = others.length < selected.length ? others : [...others.slice(0, 1), id];
  testimonies = null;
  show(true);
  askAboutPair();
}

async function askAboutPair() {
  const pair = selected;
  if (pair.length < 2 || pair.asking) return;
  pair.asking = true;
  const answer = await fetch(address("pair", { a: pair[0], b: pair[1] }))
    .then((response) => response.json())
    .catch(() => null); // the status already says that the server is gone
  pair.asking = false;
  if (answer && pair === selected) {
    testimonies = answer;
    render(byId("pair"), pairPanel());
  }
}

function show(lists) {
  const clones = new Set(picture.devices.filter((each) => each.clone).map((each) => each.id));
  people = new Map();
  for (const { id, x, y, heading, has_agent } of picture.people) {
    people.set(id, {
      id,
      x,
      y,
      heading,
      track: !has_agent,
      clone: clones.has(id),
      selected: selected.includes(id),
    });
  }
  for (const situation of picture.situations) {
    const { lane, agreed } = Object.assign(situation, {
      lane: past.open.get(situation.id).lane,
      agreed: !!situation.head,
    });
    for (const id of situation.members) {
      Object.assign(people.get(id) ?? {}, { situation, lane, head: agreed && id === situation.head });
    }
  }
  for (const id of picture.situations.flatMap((each) => each.dissenters)) {
    Object.assign(people.get(id) ?? {}, { dissents: true });
  }
  showFloor([...people.values()]);
  const [from, matches] = [picture.t - span, search()];
  const spells = past.spells.filter((each) => each.end > from && each.members.some(matches));
  timeline.show({ spells, from, to: picture.t });
  if (lists) showLists([...clones]);
}

function showFloor(everyone) {
  const placed = everyone.filter((person) => person.x != null);
  const [xs, ys] = ["x", "y"].map((axis) => placed.map((person) => person[axis]));
  if (placed.length)
    floor.camera.include([Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)]);
  const cues = [
    ...picture.gestures,
    ...picture.situations.flatMap((each) => [...each.gestures, ...each.relations]),
  ];
  const captions = cues.map((cue) => ({ members: [cue.a, cue.b], text: cueText(cue) }));
  floor.show({ people: everyone, situations: picture.situations, links: picture.links, captions });
  const why = everyone.length
    ? "Nobody shares a position, so there is no floor to draw. The lists show who is with whom."
    : "Nobody heard yet. People appear here as their agents start.";
  render(floor.message, !placed.length && why);
}

const cueText = (cue) =>
  cue.gesture?.replaceAll("_", " ") ?? `${cue.relation} ${percent(cue.probabilities[cue.relation])}`;
const cueNote = (cue) => h("p.note", `${[cue.a, cue.b].filter(Boolean).join(" and ")}: ${cueText(cue)}`);

function chip(id) {
  const { lane, track, head } = people.get(id) ?? {};
  const role = track ? "track" : head ? "head" : null;
  return h(
    "button.chip",
    { class: role, style: tint(lane), "data-person": id, "aria-pressed": selected.includes(id) },
    id,
  );
}

function search() {
  const sought = byId("find").value.trim().toLowerCase();
  return (id) => id.toLowerCase().includes(sought);
}

function showLists(clones) {
  listedAt = performance.now();
  const matches = search();
  const listed = [...people.values()].filter(({ id }) => matches(id)).sort((a, b) => byName(a.id, b.id));
  const counts = [counted(people.size, "person", "people"), counted(picture.situations.length, "situation")];
  const unplaced = listed.filter((person) => person.x == null).map((person) => person.id);
  render(byId("subtitle"), counts.join(" · "));
  const cure = "Stop one copy, or revoke the identity if it was stolen.";
  render(
    byId("alerts"),
    clones.length > 0 && [h("b", "Clone: "), `${clones.join(", ")} runs twice. ${cure}`],
  );
  render(byId("unplaced"), unplaced.length > 0 && [h("span", "No position"), chips(unplaced)]);
  render(byId("pair"), pairPanel());
  render(
    byId("situations"),
    situationsPanel(
      picture.situations.filter((each) => each.members.some(matches)),
      listed,
    ),
  );
  render(byId("tracks"), tracksPanel(listed.filter((person) => person.track)));
  render(byId("devices"), devicesPanel(picture.devices.filter(({ id }) => matches(id))));
}

const none = (text) => h("p.empty", byId("find").value ? "None with that name." : text);
const more = (items) => leftOut(items, "Find one by name.");
const chips = (ids) => [ids.slice(0, MAX_ROWS).map(chip), more(ids)];

function situationsPanel(situations, listed) {
  const alone = listed.filter((person) => !person.situation).map((person) => person.id);
  const row = (each) => {
    const sure = h(
      "span",
      { title: "How sure" },
      meter(each.confidence),
      h("span.share", percent(each.confidence)),
    );
    const doubt =
      each.dissenters.length > 0 && h("p.note.warn", `Seen otherwise by ${each.dissenters.join(", ")}.`);
    const notes = [doubt, [...each.relations, ...each.gestures].map(cueNote)];
    return situationRow(each, chip, [h("time", stopwatch(picture.t - each.since)), sure], notes);
  };
  return [
    title("Situations", situations.length),
    situations.length ? h("ul", situations.slice(0, MAX_ROWS).map(row)) : none("Nobody is together."),
    more(situations),
    alone.length > 0 && [h("p.note", "Alone"), h("div.chips", chips(alone))],
    picture.gestures.map(cueNote),
  ];
}

function tracksPanel(tracks) {
  const metres = (value) => (value == null ? "?" : `${value.toFixed(1)} m`);
  return (
    tracks.length > 0 && [
      title("Without an agent", tracks.length),
      table(
        ["Track", "x", "y"],
        tracks.slice(0, MAX_ROWS).map(({ id, x, y }) => [chip(id), metres(x), metres(y)]),
      ),
      more(tracks),
      h("p.note", "An agent claims a track with ", h("code", "ospace run --tag"), "."),
    ]
  );
}

/** Those in trouble come first. */
function devicesPanel(devices) {
  const trouble = (device) => (device.clone ? 3 : !device.live ? 2 : device.loss >= 0.2 ? 1 : 0);
  const row = (device) => [
    [
      device.id,
      device.role !== "person" && h("span.facts", ` ${device.role}`),
      device.clone && h("span.alert", " clone"),
      !device.live && h("span.warn", " silent"),
    ],
    picture.t - device.last_heard < 2 ? "now" : `${duration(Math.round(picture.t - device.last_heard))} ago`,
    h("span", { class: device.loss >= 0.2 && "warn" }, percent(device.loss)),
  ];
  devices.sort((a, b) => trouble(b) - trouble(a) || byName(a.id, b.id));
  return [
    title("Devices", devices.length),
    devices.length
      ? table(["Name", "Last heard", "Loss"], devices.slice(0, MAX_ROWS).map(row))
      : none("None heard."),
    more(devices),
  ];
}

function pairPanel() {
  const clear = selected.length > 0 && h("button.clear", "Clear");
  const heading = h("div.heading", title("Why together, or apart?"), clear);
  if (selected.length < 2) {
    const hint = selected.length
      ? "Now select someone else."
      : "Select two people to see whose opinions count.";
    return [heading, h("div.chips", selected.map(chip), h("span.facts", hint))];
  }
  const [a, b] = selected.map((id) => people.get(id));
  const together = a?.situation != null && a.situation === b?.situation;
  const link = picture.links.find((each) => selected.includes(each.a) && selected.includes(each.b));
  const key = (colour, text) => h("span.key", { style: `--colour: var(--${colour})` }, text);
  return [
    heading,
    h("div.chips", selected.map(chip), h("b", together ? "are together" : "are apart")),
    link && h("p.note", `All opinions fused: ${percent(link.score)} likely to be together.`),
    testimonies?.length === 0 && h("p.empty", "Nobody holds an opinion on this pair."),
    testimonies?.length > 0 && [
      h("ul", testimonies.map(testimonyRow)),
      h("p.note", key("c0", "together"), key("line", "unsure"), key("c1", "apart")),
    ],
  ];
}

function testimonyRow({ author, role, belief, disbelief, weight, objects }) {
  const part = (share, lane) => h("i", { style: `width: ${percent(share)}; ${tint(lane)}` });
  const about = [role !== "person" && role, weight !== 1 && `weight ${Number(weight.toFixed(2))}`].filter(
    Boolean,
  );
  return h(
    "li.testimony",
    h(
      "div.heading",
      h("span", author, h("span.facts", ` ${about.join(", ")}`), objects && h("span.alert", " veto")),
      h("span.facts", `${percent(belief)} for, ${percent(disbelief)} against`),
    ),
    h("span.meter", part(belief, 0), part(disbelief, 1)),
  );
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-person], .clear")) select(target.dataset.person);
});
document.addEventListener("keydown", ({ key }) => key === "Escape" && select(null));
byId("find").oninput = () => show(true);
drawLegend(byId("legend"), [
  ...["facing", "alone", "head", "no agent", "o-space", "not agreed"],
  ...["thicker is surer", "across groups", "disagrees", "clone"],
]);
choice(
  byId("windows"),
  [
    ["1 min", 60],
    ["5 min", 300],
    ["30 min", KEPT_S],
  ],
  60,
  (seconds) => {
    span = seconds;
    show(true);
  },
);
showStatus("Connecting…", true);
connect();
