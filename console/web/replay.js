// A report's data, unpacked, and the scene at any moment. Times are seconds from the start.

const NO_HEADING = 999;
const NO_POSITION = 1000;

async function unpack(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** Undoes the packing of a column as differences. */
function summed(steps, unit = 1) {
  let total = 0;
  return new Float64Array(steps).map((step) => (total += step) / unit);
}

function timed(columns, rest) {
  const start = summed(columns.start);
  return columns.length.map((length, row) => ({
    start: start[row] / 1000,
    end: (start[row] + length) / 1000,
    ...rest(row),
  }));
}

const during = (spans, t) => spans.filter((span) => span.start <= t && t < span.end);

class Replay {
  constructor(data) {
    const { ids, visits, poses } = data;
    this.ids = ids;
    this.visits = timed(visits, (row) => ({ person: visits.person[row] }));
    this.spells = this.#spells(data.spells);
    this.truth = data.truth ? this.#spells(data.truth) : [];
    this.lanes = this.#assignLanes();
    this.poses = poses && {
      step: poses.step,
      ends: summed(poses.counts),
      heading: summed(poses.heading),
      ...Object.fromEntries(["t", "x", "y"].map((name) => [name, summed(poses[name], 100)])),
    };
  }

  #spells(columns) {
    const [situation, unagreed] = [summed(columns.situation), new Set(columns.unagreed)];
    return timed(columns, (row) => ({
      situation: situation[row],
      members: columns.members[row].map((person) => this.ids[person]),
      agreed: !unagreed.has(situation[row]),
    }));
  }

  /** A situation keeps one lane from its first spell to its last. */
  #assignLanes() {
    const [lasts, firsts, busyUntil] = [[], [], []];
    for (const spell of this.spells) lasts[spell.situation] = spell;
    for (const spell of this.spells) {
      const [first, last] = [(firsts[spell.situation] ??= spell), lasts[spell.situation]];
      if (spell === first) {
        const free = busyUntil.findIndex((until) => until <= spell.start);
        spell.lane = free < 0 ? busyUntil.length : free;
        busyUntil[spell.lane] = last.end;
      }
      Object.assign(spell, {
        lane: first.lane,
        since: first.start,
        first: spell === first,
        last: spell === last,
      });
    }
    return busyUntil.length;
  }

  at(t) {
    const situations = during(this.spells, t);
    const lanes = new Map(situations.flatMap(({ members, lane }) => members.map((id) => [id, lane])));
    const people = during(this.visits, t).map(({ person }) => {
      const id = this.ids[person];
      return { id, lane: lanes.get(id), ...(this.poses && this.#pose(person, t)) };
    });
    return { people, situations, truth: during(this.truth, t) };
  }

  /** A pose holds until one step before the next, and then glides to it. */
  #pose(person, now) {
    const { t, x, y, heading, ends, step } = this.poses;
    const [first, end] = [ends[person - 1] ?? 0, ends[person]];
    let [next, high] = [first, end];
    while (next < high) {
      const middle = (next + high) >> 1;
      if (t[middle] <= now + 0.006) next = middle + 1;
      else high = middle;
    }
    const row = next - 1;
    if (row < first || heading[row] === NO_POSITION) return {};
    const to = next < end && heading[next] !== NO_POSITION ? next : row;
    const share = to === row ? 0 : clamp(1 - (t[to] - now) / Math.min(t[to] - t[row], 1.3 * step), 0, 1);
    const [from, towards] = [row, to].map((each) =>
      heading[each] === NO_HEADING ? null : (heading[each] * TURN) / 360,
    );
    return {
      x: x[row] + share * (x[to] - x[row]),
      y: y[row] + share * (y[to] - y[row]),
      heading: from == null || towards == null ? from : from + share * shortestTurn(from, towards),
    };
  }
}
