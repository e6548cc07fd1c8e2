// The report's plots.

const OVERVIEW_BINS = 400;
const LAYOUT_ROUNDS = 300;
const MAX_NAMED_NODES = 60;

/** Bars are {label, value, text}, and perhaps `style`. */
function drawColumns(parent, bars) {
  const most = Math.max(...bars.map((bar) => bar.value)) || 1;
  const column = ({ label, value, text, style = "" }) =>
    h(
      "div",
      h("div.column", value > 0 && text, h("i", { style: `height: ${(128 * value) / most}px; ${style}` })),
      h("small", label),
    );
  render(parent, bars.map(column));
}

/** How many people are present over time, and how many of them are in a situation. */
function drawOverview(svg, { visits, spells }, length) {
  const [present, together] = [visits, spells].map((spans) => {
    const steps = new Array(OVERVIEW_BINS + 1).fill(0);
    for (const { start, end, members } of spans) {
      steps[Math.round((OVERVIEW_BINS * start) / length)] += members?.length ?? 1;
      steps[Math.round((OVERVIEW_BINS * end) / length)] -= members?.length ?? 1;
    }
    return [...summed(steps.slice(0, -1))];
  });
  const most = 1.1 * Math.max(1, ...present);
  const area = (counts, style) => {
    const outline = counts.map((count, bin) => `V${1 - count / most}H${(bin + 1) / OVERVIEW_BINS}`);
    return h("path", { d: `M0 1${outline.join("")}V1Z`, style });
  };
  render(svg, area(present, "fill: var(--line)"), area(together, "fill: var(--accent); opacity: .55"));
}

/** Everyone repels everyone, a contact pulls by its strength, and all drift to the middle. No chance is involved. */
function layOut(nodes, edges, aspect) {
  nodes.forEach((node, index) => {
    [node.x, node.y] = [Math.cos, Math.sin].map((wave) => Math.sqrt(index + 0.5) * wave(2.4 * index));
  });
  for (let round = 0; round < LAYOUT_ROUNDS; round++) {
    for (const node of nodes) {
      let [dx, dy] = [(-0.35 * node.x) / aspect, -0.35 * node.y * aspect];
      for (const other of nodes) {
        const [x, y] = [node.x - other.x, node.y - other.y];
        const squared = x * x + y * y + 0.01;
        const push = 1 / squared + 2 / squared ** 2;
        dx += x * push;
        dy += y * push;
      }
      [node.dx, node.dy] = [dx, dy];
    }
    for (const { a, b, strength } of edges) {
      const [x, y] = [(b.x - a.x) * 1.5 * strength, (b.y - a.y) * 1.5 * strength];
      [a.dx, a.dy, b.dx, b.dy] = [a.dx + x, a.dy + y, b.dx - x, b.dy - y];
    }
    const reach = (Math.sqrt(nodes.length) / 5) * (1 - round / LAYOUT_ROUNDS) ** 2;
    for (const node of nodes) {
      const share = Math.min(0.3, reach / Math.hypot(node.dx, node.dy));
      [node.x, node.y] = [node.x + share * node.dx, node.y + share * node.dy];
    }
  }
}

/** Pointing at a person picks out their contacts. */
function drawNetwork(svg, network, ids) {
  const nodes = new Map(network.nodes.map(([person, seconds]) => [person, { person, seconds }]));
  const [longest, heaviest] = [
    Math.max(1e-9, ...network.nodes.map(([, seconds]) => seconds)),
    network.top[0][2],
  ];
  const edges = network.edges.map(([a, b, seconds]) => ({
    a: nodes.get(a),
    b: nodes.get(b),
    strength: seconds / heaviest,
  }));
  const all = [...nodes.values()];
  const few = all.length <= MAX_NAMED_NODES;
  let pointed = null;
  layOut(all, edges, svg.clientWidth / svg.clientHeight || 1);

  function draw() {
    const stretch = (axis, pixels) => {
      const [low, high] = [Math.min, Math.max].map((pick) => pick(...all.map((node) => node[axis])));
      const scale = Math.min((pixels - 64) / (high - low || 1), 70);
      return (node) => (pixels / 2 + (node[axis] - (low + high) / 2) * scale).toFixed(1);
    };
    const [left, top] = [stretch("x", svg.clientWidth), stretch("y", svg.clientHeight)];
    const touches = ({ a, b }) => a === pointed || b === pointed;
    const near = new Set([pointed, ...edges.filter(touches).flatMap(({ a, b }) => [a, b])]);
    const faint = (lit) => pointed && !lit && "faint";
    const radius = (node) => (few ? 1 : 0.55) * (4 + 6 * Math.sqrt(node.seconds / longest));
    const edge = (each) => {
      const { a, b, strength } = each;
      const weight = {
        "stroke-width": 0.6 + (few ? 5 : 2.5) * strength,
        "stroke-opacity": 0.22 + 0.6 * strength,
      };
      return h("line", {
        x1: left(a),
        y1: top(a),
        x2: left(b),
        y2: top(b),
        class: faint(touches(each)),
        ...weight,
      });
    };
    const dot = (node) => {
      const place = { cx: left(node), cy: top(node), r: radius(node), "data-node": node.person };
      const about = `${ids[node.person]}: ${duration(node.seconds)} in company`;
      return h("circle", { ...place, class: faint(near.has(node)) }, h("title", about));
    };
    const name = (node) =>
      h(
        "text",
        { x: left(node), y: top(node) - radius(node) - 4, class: faint(near.has(node)) },
        short(ids[node.person]),
      );
    render(svg, edges.map(edge), all.map(dot), all.filter((node) => few || near.has(node)).map(name));
  }

  svg.onpointerover = ({ target }) => {
    pointed = nodes.get(Number(target.dataset.node));
    draw();
  };
  new ResizeObserver(draw).observe(svg);
}
