// Situations as bars in lanes. A lane has one colour, which its situations also have on the floor.
// A spell is {start, end, members, lane, agreed, first, last}: a stretch in which the members stay the same.

const AXIS_PX = 18;
const TICKS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400];

class Timeline {
  #view = { spells: [], from: 0, to: 1 };
  #pitch = 1;
  #lanes = []; // those in view, from the top

  /** `format(t, step)` names a moment, and `origin` is what must be added to a time to make it a round one. */
  constructor(parent, { format, origin = 0, onPick = () => {} }) {
    [this.format, this.origin] = [format, origin];
    this.area = surface(parent, "The timeline of situations", (...given) => this.#paint(...given));
    const { canvas } = this.area;
    canvas.onclick = (event) => onPick(this.#timeAt(event.offsetX));
    canvas.onmousemove = (event) => {
      const [t, lane] = [this.#timeAt(event.offsetX), this.#lanes[Math.floor(event.offsetY / this.#pitch)]];
      const spell = this.#view.spells.find((each) => each.lane === lane && each.start <= t && t < each.end);
      canvas.title = spell ? `${spell.members.join(", ")}\n${duration(spell.end - spell.start)}` : "";
    };
  }

  /** {spells, from, to}, and perhaps `cursor`. */
  show(view) {
    this.#view = view;
    this.area.redraw();
  }

  #timeAt(left) {
    const { from, to } = this.#view;
    return from + ((to - from) * left) / this.area.width;
  }

  #paint(pen, width, height) {
    const { spells, from, to, cursor } = this.#view;
    const left = (t) => (width * (t - from)) / (to - from);
    const bottom = height - AXIS_PX;
    Object.assign(pen, { font: `11px ${theme.font}`, textAlign: "left", textBaseline: "middle" });
    const wanted = ((to - from) * 75) / width;
    const step = TICKS_S.find((each) => each >= wanted) ?? 86400 * Math.ceil(wanted / 86400);
    for (let t = Math.ceil((from + this.origin) / step) * step - this.origin; t < to; t += step) {
      pen.fillStyle = theme.line;
      pen.fillRect(Math.round(left(t)), 0, 1, height);
      pen.fillStyle = theme.soft;
      const text = this.format(t, step);
      if (left(t) + 5 + pen.measureText(text).width < width) pen.fillText(text, left(t) + 5, height - 6);
    }
    const lanes = (this.#lanes = [...new Set(spells.map((spell) => spell.lane))].sort((a, b) => a - b));
    const rows = new Map(lanes.map((lane, row) => [lane, row]));
    const pitch = (this.#pitch = Math.min(24, bottom / lanes.length));
    const thick = pitch > 3 ? pitch - clamp(pitch / 5, 1, 3) : pitch;
    const reached = []; // a pixel is painted once, however many spells fall within it
    for (const spell of spells) {
      const [start, end] = [Math.max(0, left(spell.start)), Math.min(width, left(spell.end))];
      if (end <= reached[spell.lane] || end <= 0) continue;
      const length = Math.max(1, end - start - (end - start > 4 ? 1 : 0));
      reached[spell.lane] = start + length;
      this.#bar(pen, spell, start, rows.get(spell.lane) * pitch, length, thick);
    }
    if (!spells.length) {
      Object.assign(pen, { fillStyle: theme.soft, textAlign: "center", font: `13px ${theme.font}` });
      pen.fillText("No situations in this time.", width / 2, bottom / 2);
    }
    if (cursor != null) {
      pen.fillStyle = theme.ink;
      pen.fillRect(clamp(left(cursor) - 1, 0, width - 2), 0, 2, bottom + 3);
    }
  }

  #bar(pen, spell, left, top, length, thick) {
    const colour = colourOf(spell.lane);
    if (thick < 8 || length < 4) {
      [pen.fillStyle, pen.globalAlpha] = [colour, thick < 8 ? 0.7 : 0.4];
      pen.fillRect(left, top, length, thick);
      pen.globalAlpha = 1;
      return;
    }
    const [start, end] = [spell.first ? thick / 2 : 0, spell.last ? thick / 2 : 0];
    pen.beginPath();
    pen.roundRect(left, top + 0.5, length, thick - 1, [start, end, end, start]);
    fill(pen, colour, spell.agreed ? 0.4 : 0.1);
    if (!spell.agreed) stroke(pen, colour, 1, 1, [3, 3]);
    if (thick < 12 || length < 24) return;
    const fits = (text) => pen.measureText(text).width < length - 12;
    const text = [spell.members.join(", "), `${spell.members.length} people`].find(fits);
    pen.fillStyle = theme.ink;
    if (text) pen.fillText(text, left + 7, top + thick / 2 + 0.5);
  }
}
