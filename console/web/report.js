// The report: fills the page from the data that it carries.

const data = await unpack(byId("data").textContent);
const { figures, length } = data;
const dated = data.start > 1e9; // a recording's own clock starts near zero

function clock(t, step = 1) {
  if (!dated) return data.start < 0 ? `${Math.round(data.start + t)} s` : stopwatch(data.start + t);
  const day = new Date(1000 * (data.start + t)).toLocaleDateString("en-GB", {
    day: "numeric",
    month: "short",
  });
  return `${length > 86400 ? `${day} ` : ""}${timeOfDay(data.start + t).slice(0, step < 60 ? 8 : 5)}`;
}

function showFigures() {
  const total = figures.sizes.reduce((sum, seconds) => sum + seconds);
  const tiles = {
    People: number(figures.people),
    "Time span": duration(length),
    Situations: number(figures.situations),
    "Median duration": figures.median == null ? "–" : duration(figures.median),
    "Time in company": total ? percent(1 - figures.sizes[0] / total) : "–",
    "Pairs who met": number(figures.pairs),
  };
  render(
    byId("figures"),
    Object.entries(tiles).map(([name, value]) => h("div.card", h("dt", name), h("dd", value))),
  );
  const size = (value, index) => ({
    label: index ? `${index + 1}${index === figures.sizes.length - 1 ? "+" : ""}` : "alone",
    value,
    text: value < total / 200 ? "<1%" : percent(value / total),
    style: index ? "" : "--colour: var(--alone)",
  });
  drawColumns(byId("sizes"), figures.sizes.map(size));
  const edges = ["0 s", ...figures.edges.map(duration)].map((text) => text.split(" "));
  const range = ([low, unit], high) =>
    high ? `${low}${unit === high[1] ? "" : ` ${unit}`}–${high.join(" ")}` : `over ${low} ${unit}`;
  const lasting = (value, index) => ({
    label: range(edges[index], edges[index + 1]),
    value,
    text: value < 10000 ? number(value) : `${Math.round(value / 1000)}k`,
  });
  drawColumns(
    byId("durations"),
    figures.durations.slice(0, Math.max(4, figures.durations.findLastIndex(Boolean) + 1)).map(lasting),
  );
}

function showReplay() {
  const replay = new Replay(data);
  const [floor, scrub] = [new Floor(byId("floor")), byId("scrub")];
  const origin = data.start - (dated ? 60 * new Date(1000 * data.start).getTimezoneOffset() : 0);
  const timeline = new Timeline(byId("timeline"), { format: clock, origin, onPick: seek });
  let [now, from, span, speed, frame, inView] = [0, 0, length, 1, null, null];

  function seek(t) {
    now = scrub.value = clamp(t, 0, length - 0.001);
    const scene = replay.at(now);
    floor.show(scene);
    if (!inView || now < from || now > from + span) {
      from = clamp(now - span / 5, 0, length - span);
      inView = replay.spells.filter((spell) => spell.end > from && spell.start < from + span);
    }
    timeline.show({ spells: inView, from, to: from + span, cursor: now });
    scrub.ariaValueText = clock(now);
    render(byId("clock"), clock(now));
    showScene(scene, now);
  }

  function play(playing) {
    cancelAnimationFrame(frame);
    render(byId("play"), playing ? "Pause" : "Play");
    let before = null;
    const advance = (time) => {
      seek(now + (speed * Math.min(time - (before ?? time), 250)) / 1000);
      before = time;
      if (now < length - 0.002) frame = requestAnimationFrame(advance);
      else play(false);
    };
    if (playing && now >= length - 0.002) now = 0;
    frame = playing ? requestAnimationFrame(advance) : null;
  }

  scrub.max = length;
  scrub.oninput = () => seek(scrub.valueAsNumber);
  byId("play").onclick = () => play(frame == null);
  if (data.poses) floor.camera.include(data.poses.extent);
  document.querySelector(".replay").classList.toggle("floorless", !data.poses);
  byId("timeline").style.height = `${clamp(24 * replay.lanes + AXIS_PX, 90, 300)}px`;
  const extras = [data.spells.unagreed.length && "not agreed", data.truth && "labelled group"].filter(
    Boolean,
  );
  drawLegend(byId("legend"), ["facing", "alone", "o-space", ...extras]);
  drawOverview(byId("overview"), replay, length);
  render(
    byId("replay-note"),
    "Drag to scrub. The strip shows people present (grey) and in a situation (blue). ",
    data.poses?.thinned && `The replay has a pose every ${duration(data.poses.step)}.`,
    !data.poses && [
      "There are no positions to draw a floor from: add them with ",
      h("code", "--tracks"),
      ".",
    ],
  );
  choice(
    byId("speeds"),
    [1, 5, 20, 100].map((each) => [`${each}×`, each]),
    length > 120 ? 5 : 1,
    (each) => (speed = each),
  );
  // Open on a moment with something to see.
  now = Math.min(replay.spells.length ? replay.spells[0].start + 3 : 0, length / 2);
  const windows = [60, 600, 3600].filter((each) => each < length / 1.5).map((each) => [duration(each), each]);
  choice(
    byId("windows"),
    [...windows, ["All", length]],
    length > 900 && figures.situations > 200 ? 600 : length,
    (seconds) => {
      [span, inView] = [seconds, null];
      seek(now);
    },
  );
}

function showScene({ people, situations }, now) {
  const chip = (id) => h("span.chip", id);
  const chips = (list) => [list.slice(0, MAX_ROWS).map(({ id }) => chip(id)), leftOut(list)];
  const [alone, unplaced] = ["lane", "x"].map((field) => people.filter((person) => person[field] == null));
  const row = (each) => situationRow(each, chip, stopwatch(now - each.since));
  situations.sort((a, b) => a.lane - b.lane);
  render(
    byId("situations"),
    title("At this moment"),
    situations.length ? h("ul", situations.slice(0, MAX_ROWS).map(row)) : h("p.empty", "Nobody is together."),
    leftOut(situations),
    alone.length > 0 && [h("p.note", "Alone"), h("div.chips", chips(alone))],
  );
  render(byId("unplaced"), data.poses && unplaced.length > 0 && [h("span", "No position"), chips(unplaced)]);
}

function showContacts() {
  const { network, ids } = data;
  if (!network.top.length) {
    byId("network").remove();
    return render(byId("network-note"), "Nobody was ever together.");
  }
  drawNetwork(byId("network"), network, ids);
  const partial = network.edges.length < figures.pairs || network.nodes.length < figures.people;
  render(
    byId("network-note"),
    "A thicker line is more time together, and a larger dot more time in company. ",
    partial && [
      `Drawn: the strongest ${number(network.edges.length)} of ${counted(figures.pairs, "tie")}, `,
      `among ${counted(network.nodes.length, "person", "people")}. `,
      h("code", "ospace export network"),
      " gives them all.",
    ],
  );
  const row = ([a, b, seconds, contacts]) => [`${ids[a]} and ${ids[b]}`, duration(seconds), number(contacts)];
  render(
    byId("pairs"),
    title("Most time together"),
    table(["Pair", "Time", "Contacts"], network.top.map(row)),
  );
}

function showScores() {
  const columns = Object.values(data.scores);
  const cell = (name, value) => {
    if (value == null) return "";
    return /_s$|_min$/.test(name) ? value.toFixed(2) : [meter(value), value.toFixed(3)];
  };
  const rows = Object.entries(data.meanings)
    .filter(([name]) => columns.some((scores) => name in scores))
    .map(([name, meaning]) => [
      [h("code", name), h("span.note", meaning)],
      ...columns.map((scores) => cell(name, scores[name])),
    ]);
  render(
    byId("scores"),
    rows.length > 0 && [
      title("Scores against the labels"),
      table(["Measure", ...Object.keys(data.scores)], rows),
    ],
  );
  const fact = ([name, value]) =>
    h("div", h("dt", name), h("dd", typeof value === "object" ? JSON.stringify(value) : String(value)));
  const facts = Object.entries(data.run).map(fact);
  render(byId("run"), facts.length > 0 && [title("The run"), h("dl", facts)]);
}

showFigures();
if (length > 0) {
  const day = new Date(1000 * data.start).toLocaleDateString("en-GB", { dateStyle: "long" });
  render(byId("subtitle"), dated && `${day}, `, `${clock(0)} to ${clock(length)}`);
  showReplay();
  showContacts();
  showScores();
} else {
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== "nothing";
}
