// The floor from above. The live page and the report both describe it as a scene:
//   people      {id, x, y, heading, lane, track, head, dissents, clone, selected}
//   situations  {members, lane, agreed}, and `truth`, the labelled groups {members}
//   links       {a, b, score}
//   captions    {members, text}

const TURN = 2 * Math.PI;
const BODY_M = 0.17;
const GLIDE_MS = 130;
const MAX_NAMED = 100; // with more people in view, names would hide them
const colourOf = (lane) => (lane == null ? theme.alone : theme.colours[lane % COLOURS]);

class Floor {
  #scene = { people: [], situations: [] };
  #spots = new Map(); // where each person is drawn, which glides to where they are
  #painted = 0;

  constructor(parent, { glide = false, onPick = () => {} } = {}) {
    this.glide = glide && !matchMedia("(prefers-reduced-motion: reduce)").matches;
    this.area = surface(parent, "The floor from above", (...given) => this.#paint(...given));
    this.camera = new Camera(this.area, (left, top) => onPick(this.#nearest(left, top)?.id));
    this.area.canvas.onmousemove = (event) => {
      const person = this.#nearest(event.offsetX, event.offsetY);
      this.area.canvas.title = person ? `${person.id} (${person.x.toFixed(1)}, ${person.y.toFixed(1)})` : "";
    };
    this.message = parent.appendChild(document.createElement("p"));
    this.message.className = "empty";
  }

  show(scene) {
    this.#scene = scene;
    const placed = scene.people.filter((person) => person.x != null);
    this.#spots = new Map(placed.map((each) => [each.id, { ...each, at: this.#spots.get(each.id)?.at }]));
    this.area.redraw();
  }

  #nearest(left, top) {
    let [best, least] = [null, 22];
    for (const spot of this.#spots.values()) {
      const distance = Math.hypot(spot.left - left, spot.top - top);
      if (distance < least) [best, least] = [spot, distance];
    }
    return best;
  }

  #move() {
    const now = performance.now();
    const share = this.glide ? 1 - Math.exp(-Math.min(now - this.#painted, 100) / GLIDE_MS) : 1;
    this.#painted = now;
    let moving = this.camera.follow(share);
    for (const spot of this.#spots.values()) {
      const at = (spot.at ??= { x: spot.x, y: spot.y, heading: spot.heading });
      const turn = spot.heading == null || at.heading == null ? 0 : shortestTurn(at.heading, spot.heading);
      moving ||= Math.hypot(spot.x - at.x, spot.y - at.y) * this.camera.scale > 0.5 || Math.abs(turn) > 0.03;
      at.x += share * (spot.x - at.x);
      at.y += share * (spot.y - at.y);
      at.heading = spot.heading == null ? null : spot.heading - (1 - share) * turn;
      [spot.left, spot.top] = [this.camera.left(at.x), this.camera.top(at.y)];
    }
    if (moving && this.glide) this.area.redraw();
  }

  #paint(pen, width, height) {
    this.#move();
    const { scale } = this.camera;
    if (!scale) return;
    const { situations, truth = [], links = [], captions = [] } = this.#scene;
    const size = clamp(BODY_M * scale, this.#spots.size > MAX_NAMED ? 2.5 : 4, 13);
    const spots = (names) => names.map((name) => this.#spots.get(name)).filter(Boolean);
    Object.assign(pen, { lineCap: "round", lineJoin: "round" });
    drawGrid(pen, this.camera);
    for (const each of situations) drawSpace(pen, spots(each.members), 1.9 * size + 1, each);
    for (const each of truth) drawTruth(pen, spots(each.members), 1.9 * size + 5);
    for (const { a, b, score } of links) {
      const ends = spots([a, b]);
      if (ends.length === 2) drawLink(pen, ...ends, score, size);
    }
    const selected = [...this.#spots.values()].filter((spot) => spot.selected);
    if (selected.length === 2) {
      line(pen, ...selected);
      stroke(pen, theme.ink, 1.5);
    }
    const within = (at, side) => at > -size && at < side + size;
    const visible = [...this.#spots.values()].filter(
      ({ left, top }) => within(left, width) && within(top, height),
    );
    for (const spot of visible) drawPerson(pen, spot, spot.at.heading, size);
    const labels = new Labels(pen, this.area, visible, size);
    for (const spot of selected) labels.name(spot);
    if (visible.length > MAX_NAMED) return;
    for (const { members, text } of captions) labels.caption(spots(members), text);
    for (const spot of visible) if (!spot.selected) labels.name(spot);
  }
}

/** Text goes wherever it covers nobody, and no other text. */
class Labels {
  #taken;

  constructor(pen, area, spots, size) {
    [this.pen, this.area, this.size] = [pen, area, size];
    this.#taken = spots.map(({ left, top }) => [left, top, 2 * size, 2 * size]);
    Object.assign(pen, { font: `11px ${theme.font}`, textAlign: "center", textBaseline: "middle" });
  }

  #claim(left, top, width, height) {
    const free = ([x, y, w, h]) => 2 * Math.abs(y - top) >= h + height || 2 * Math.abs(x - left) >= w + width;
    const visible = left > 0 && top > 0 && left < this.area.width && top < this.area.height;
    return visible && this.#taken.every(free) && this.#taken.push([left, top, width, height]);
  }

  /** Behind the person if there is room, so that names stand outside a group and leave its o-space clear. */
  name(spot) {
    const { pen } = this;
    const text = short(spot.id);
    const width = pen.measureText(text).width + 3;
    const gap = this.size * (spot.lane != null ? 1.9 : spot.selected || spot.clone ? 1.6 : 1) + 3;
    const behind = spot.heading == null ? 1 : Math.round((4 * (Math.PI - spot.heading)) / TURN);
    const places = [0, 1, -1, 2].map((quarter) => {
      const angle = ((behind + quarter) * TURN) / 4;
      return [spot.left + (gap + width / 2) * Math.cos(angle), spot.top + (gap + 6) * Math.sin(angle)];
    });
    const place = places.find((each) => this.#claim(...each, width, 11));
    if (!place) return;
    Object.assign(pen, { strokeStyle: theme.ground, lineWidth: 2.5, fillStyle: theme.ink, globalAlpha: 0.6 });
    pen.strokeText(text, ...place);
    pen.globalAlpha = 1;
    pen.fillText(text, ...place);
  }

  caption(spots, text) {
    if (!spots.length) return;
    const { pen } = this;
    const width = pen.measureText(text).width + 14;
    const left = spots.reduce((sum, spot) => sum + spot.left, 0) / spots.length;
    const above = Math.min(...spots.map((spot) => spot.top)) - this.size - 27;
    const top = [above, above - 20, above - 40].find((y) => this.#claim(left, y, width, 18));
    if (top == null) return;
    pen.beginPath();
    pen.roundRect(left - width / 2, top - 9, width, 18, 9);
    fill(pen, theme.card);
    stroke(pen, colourOf(spots[0].lane), 1);
    pen.fillStyle = theme.ink;
    pen.fillText(text, left, top + 0.5);
  }
}

function shortestTurn(from, to) {
  return to - from - TURN * Math.round((to - from) / TURN);
}

function fill(pen, colour, alpha = 1) {
  [pen.fillStyle, pen.globalAlpha] = [colour, alpha];
  pen.fill();
  pen.globalAlpha = 1;
}

function stroke(pen, colour, width, alpha = 1, dashes = null) {
  [pen.strokeStyle, pen.lineWidth, pen.globalAlpha] = [colour, width, alpha];
  if (dashes) pen.setLineDash(dashes);
  pen.stroke();
  if (dashes) pen.setLineDash([]);
  pen.globalAlpha = 1;
}

function line(pen, from, to) {
  pen.beginPath();
  pen.moveTo(from.left, from.top);
  pen.lineTo(to.left, to.top);
}

function circle(pen, left, top, radius) {
  pen.beginPath();
  pen.arc(left, top, radius, 0, TURN);
}

function drawGrid(pen, camera) {
  const { width, height } = camera.area;
  const power = 10 ** Math.floor(Math.log10(48 / camera.scale));
  const step = Math.max(1, [1, 2, 5, 10].find((each) => each * power * camera.scale >= 48) * power);
  const ticks = (low, high) =>
    Array.from(
      { length: Math.ceil((high - low) / step) },
      (_, index) => (Math.ceil(low / step) + index) * step,
    );
  const [xs, ys] = [ticks(camera.xAt(0), camera.xAt(width)), ticks(camera.yAt(height), camera.yAt(0))];
  pen.fillStyle = theme.grid;
  for (const x of xs) pen.fillRect(Math.round(camera.left(x)), 0, 1, height);
  for (const y of ys) pen.fillRect(0, Math.round(camera.top(y)), width, 1);
  Object.assign(pen, {
    font: `10px ${theme.font}`,
    fillStyle: theme.alone,
    textAlign: "left",
    textBaseline: "bottom",
  });
  for (const x of xs)
    if (camera.left(x) > 30 && camera.left(x) < width - 34)
      pen.fillText(`${x} m`, camera.left(x) + 4, height - 3);
  for (const y of ys)
    if (camera.top(y) > 14 && camera.top(y) < height - 16) pen.fillText(`${y} m`, 5, camera.top(y) - 2);
}

/** The outline of a rubber band around the spots, `pad` pixels out. */
function band(pen, spots, pad) {
  const sorted = spots.toSorted((a, b) => a.left - b.left || a.top - b.top);
  const bend = (a, b, c) => (b.left - a.left) * (c.top - a.top) - (b.top - a.top) * (c.left - a.left);
  const half = (points) => {
    const kept = [];
    for (const point of points) {
      while (kept.length > 1 && bend(kept.at(-2), kept.at(-1), point) <= 0) kept.pop();
      kept.push(point);
    }
    return kept.slice(0, -1);
  };
  const hull = [...half(sorted), ...half(sorted.toReversed())];
  const outward = (a, b) => Math.atan2(a.left - b.left, b.top - a.top);
  if (spots.length && sorted[0].left === sorted.at(-1).left && sorted[0].top === sorted.at(-1).top) {
    return circle(pen, spots[0].left, spots[0].top, pad);
  }
  pen.beginPath();
  hull.forEach((spot, index) => {
    const [before, after] = [hull.at(index - 1), hull[(index + 1) % hull.length]];
    const from = outward(before, spot);
    pen.arc(spot.left, spot.top, pad, from, from + Math.abs(shortestTurn(from, outward(spot, after))));
  });
  pen.closePath();
}

function drawSpace(pen, spots, pad, { lane, agreed }) {
  band(pen, spots, pad);
  fill(pen, colourOf(lane), agreed ? 0.16 : 0.05);
  stroke(pen, colourOf(lane), agreed ? 1 : 1.5, agreed ? 0.45 : 0.9, agreed ? null : [5, 5]);
}

function drawTruth(pen, spots, pad) {
  band(pen, spots, pad);
  stroke(pen, theme.ink, 1.3, 0.7, [0.5, 4]);
}

function drawLink(pen, a, b, score, size) {
  const together = a.lane != null && a.lane === b.lane;
  line(pen, a, b);
  const width = 0.8 + 0.25 * size * score ** 3;
  stroke(
    pen,
    together ? colourOf(a.lane) : theme.alone,
    width,
    (together ? 0.2 : 0.5) + 0.5 * score,
    together ? null : [2, 3 + width],
  );
}

/** A drop that points the way they face. */
function drawPerson(pen, { left, top, lane, track, head, dissents, clone, selected }, heading, size) {
  const colour = colourOf(lane);
  if (selected || clone) {
    circle(pen, left, top, 1.55 * size + 2);
    stroke(pen, clone ? theme.alert : theme.ink, 2, 1, clone && !selected ? [3, 4] : null);
  }
  if (heading == null) circle(pen, left, top, size);
  else {
    pen.beginPath();
    pen.arc(left, top, size, -heading + 0.9, -heading - 0.9);
    pen.lineTo(left + 1.6 * size * Math.cos(heading), top - 1.6 * size * Math.sin(heading));
    pen.closePath();
  }
  fill(pen, track ? theme.ground : colour);
  if (track) stroke(pen, colour, clamp(size / 4, 1, 2));
  if (head && size > 3.5) {
    pen.beginPath();
    for (let point = 0; point < 10; point++) {
      const [reach, angle] = [size * (point % 2 ? 0.3 : 0.7), (point * TURN) / 10];
      pen.lineTo(left + reach * Math.sin(angle), top - reach * Math.cos(angle));
    }
    fill(pen, theme.ground);
  }
  if (dissents) {
    circle(pen, left + size, top - size, 6);
    fill(pen, theme.alert);
    Object.assign(pen, { font: `bold 10px ${theme.font}`, textAlign: "center", textBaseline: "middle" });
    pen.fillStyle = theme.ground;
    pen.fillText("!", left + size, top - size + 0.5);
  }
}

/** Each key is drawn by the code that draws the floor. */
function drawLegend(parent, names) {
  const person = (traits) => (pen) => drawPerson(pen, { left: 12, top: 12, ...traits }, 0, 6);
  const ends = [
    { left: 7, top: 12, lane: 0 },
    { left: 19, top: 12, lane: 0 },
  ];
  const keys = {
    facing: person({ lane: 0 }),
    alone: person({}),
    head: person({ lane: 0, head: true }),
    "no agent": person({ lane: 0, track: true }),
    disagrees: person({ lane: 0, dissents: true }),
    clone: person({ clone: true }),
    "o-space": (pen) => drawSpace(pen, ends, 6, { lane: 0, agreed: true }),
    "not agreed": (pen) => drawSpace(pen, ends, 6, { lane: 0, agreed: false }),
    "labelled group": (pen) => drawTruth(pen, ends, 6),
    "thicker is surer": (pen) => drawLink(pen, { ...ends[0], left: 2 }, { ...ends[1], left: 24 }, 1, 11),
    "across groups": (pen) => drawLink(pen, { left: 2, top: 12 }, { left: 24, top: 12 }, 0.8, 9),
  };
  for (const name of names) {
    const item = parent.appendChild(document.createElement("li"));
    surface(item, "", (pen) => keys[name](Object.assign(pen, { lineCap: "round" })));
    item.append(name);
  }
}
