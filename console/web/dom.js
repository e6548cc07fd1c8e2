// Markup from data, colours and formats. A name only ever becomes a text node or an attribute's value.

const COLOURS = 7;
const MAX_ROWS = 60;
const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** Describes an element: h("p.note", {title: "…"}, "text", [more]). Children that are null or false are left out. */
function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const given = rest[0]?.constructor === Object && !rest[0].tag ? rest.shift() : {};
  const names = [...classes, given.class].filter(Boolean).join(" ");
  return { tag, attributes: { ...given, class: names || null }, children: rest };
}

/** Changes only what differs, so that a click, the focus and selected text outlive an update. */
function render(parent, ...described) {
  const children = described.flat(Infinity).filter((child) => child != null && child !== false);
  let node = parent.firstChild;
  for (const child of children) {
    if (!node || node.localName !== child.tag) {
      const made = child.tag ? document.createElementNS(parent.namespaceURI, child.tag) : new Text();
      if (node) node.replaceWith(made);
      else parent.append(made);
      node = made;
    }
    if (child.tag) update(node, child);
    else if (node.data !== String(child)) node.data = child;
    node = node.nextSibling;
  }
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

function update(element, { attributes, children }) {
  const old = element.described ?? {};
  for (const name in { ...old, ...attributes }) {
    const value = attributes[name];
    if (value === old[name]) continue;
    if (name === "style")
      element.style.cssText = value ?? ""; // the policy forbids the attribute
    else if (value == null) element.removeAttribute(name);
    else element.setAttribute(name, value);
  }
  element.described = attributes;
  render(element, children);
}

/** The style sheet's colours, for canvases. */
const theme = { watchers: [] };
function readTheme() {
  const style = getComputedStyle(document.documentElement);
  const read = (name) => style.getPropertyValue(`--${name}`).trim();
  for (const name of ["card", "ground", "line", "grid", "ink", "soft", "alone", "alert"])
    theme[name] = read(name);
  theme.colours = Array.from({ length: COLOURS }, (_, index) => read(`c${index}`));
  theme.font = style.fontFamily;
  theme.watchers.forEach((watcher) => watcher());
}
readTheme();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", readTheme);

/** A canvas that fills `parent`. `paint(pen, width, height)` runs at most once a frame, after `redraw`. */
function surface(parent, label, paint) {
  const canvas = parent.appendChild(document.createElement("canvas"));
  canvas.role = "img";
  canvas.ariaLabel = label;
  const pen = canvas.getContext("2d");
  const area = { canvas, width: 0, height: 0, redraw };
  let asked = false;
  function redraw() {
    if (asked) return;
    asked = true;
    requestAnimationFrame(() => {
      asked = false;
      const ratio = Math.min(devicePixelRatio, 2);
      const [width, height] = [area.width, area.height].map((side) => Math.round(side * ratio));
      if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
      pen.setTransform(ratio, 0, 0, ratio, 0, 0);
      pen.clearRect(0, 0, area.width, area.height);
      if (width && height) paint(pen, area.width, area.height);
    });
  }
  new ResizeObserver(() => {
    Object.assign(area, { width: canvas.clientWidth, height: canvas.clientHeight });
    redraw();
  }).observe(canvas);
  theme.watchers.push(redraw);
  return area;
}

/** A row of buttons, of which one is down. `options` are [label, value]. */
function choice(parent, options, value, choose) {
  const pick = (picked) => {
    const button = ([label, each]) => h("button", { "aria-pressed": each === picked, value: each }, label);
    render(parent, options.map(button));
    choose(picked);
  };
  parent.onclick = ({ target }) => target.value && pick(Number(target.value));
  pick(value);
}

const tint = (lane) => (lane == null ? null : `--colour: var(--c${lane % COLOURS})`);
const percent = (share) => `${Math.round(100 * share)}%`;
const number = (value) => value.toLocaleString("en");
const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
const byName = new Intl.Collator("en", { numeric: true }).compare;
const short = (name, most = 14) =>
  [...name].length > most ? `${[...name].slice(0, most - 1).join("")}…` : name;
const meter = (share) => h("span.meter", h("i", { style: `width: ${percent(clamp(share, 0, 1))}` }));
const title = (text, count) => h("h2", text, count != null && h("small", number(count)));
const table = (header, rows) =>
  h(
    "table",
    h(
      "tr",
      header.map((cell) => h("th", cell)),
    ),
    rows.map((row) =>
      h(
        "tr",
        row.map((cell) => h("td", cell)),
      ),
    ),
  );

function stopwatch(seconds) {
  const whole = Math.max(0, Math.floor(seconds + 1e-6));
  const two = (value) => String(value).padStart(2, "0");
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

function duration(seconds) {
  if (seconds < 59.5) return `${Number(seconds.toFixed(seconds < 10 ? 1 : 0))} s`;
  const [count, large, small] = seconds < 3599.5 ? [seconds, "min", "s"] : [seconds / 60, "h", "min"];
  const whole = Math.round(count);
  return `${Math.floor(whole / 60)} ${large}${whole % 60 ? ` ${whole % 60} ${small}` : ""}`;
}

const timeOfDay = (unix) => new Date(1000 * unix).toLocaleTimeString("en-GB");

/** One line of a list of situations. `chip(name)` draws a member. */
function situationRow(situation, chip, facts, notes = []) {
  const unagreed = !situation.agreed;
  return h(
    "li.situation",
    { style: tint(situation.lane), class: unagreed && "unagreed" },
    h("div.chips", situation.members.map(chip)),
    h("div.facts", facts),
    unagreed && h("p.note", "Not agreed: nobody in it has an agent."),
    notes,
  );
}

const leftOut = (items, hint = "") =>
  items.length > MAX_ROWS && h("p.note", `And ${number(items.length - MAX_ROWS)} more. ${hint}`);
