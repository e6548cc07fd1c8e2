// Which part of the floor is in view: it takes everyone in, until the user drags or zooms.

const MARGIN_M = 1.1;
const LEAST_SPAN_M = 5;

class Camera {
  x = 0;
  y = 0;
  scale = 0; // pixels for each metre
  #box = null;
  #steered = false;

  constructor(area, onClick) {
    this.area = area;
    const { canvas } = area;
    let drag = null;
    canvas.onpointerdown = (event) => (drag = { x: event.clientX, y: event.clientY, moved: false });
    canvas.onpointercancel = canvas.onpointerleave = () => (drag = null);
    canvas.onpointerup = (event) => {
      if (drag && !drag.moved) onClick(event.offsetX, event.offsetY);
      drag = null;
    };
    canvas.addEventListener("pointermove", (event) => {
      const [dx, dy] = drag ? [event.clientX - drag.x, event.clientY - drag.y] : [0, 0];
      if (!drag || !this.scale || (!drag.moved && Math.hypot(dx, dy) < 6)) return;
      drag = { x: event.clientX, y: event.clientY, moved: true };
      // A finger scrolls the page, unless the user has zoomed.
      if (this.#steered || event.pointerType !== "touch") {
        this.#steer(this.x - dx / this.scale, this.y + dy / this.scale, this.scale);
      }
    });
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && !this.#steered) return; // so does the wheel; a pinch comes with ctrlKey
      event.preventDefault();
      this.zoom(Math.exp(-clamp(event.deltaY, -25, 25) / 100), event.offsetX, event.offsetY);
    };
    const buttons = canvas.parentElement.appendChild(document.createElement("div"));
    buttons.className = "zoom";
    const labels = { "Zoom in": "+", "Zoom out": "−", "Show everyone": "Fit" };
    render(
      buttons,
      Object.entries(labels).map(([label, text]) => h("button", { "aria-label": label }, text)),
    );
    const actions = [() => this.zoom(1.6), () => this.zoom(1 / 1.6), () => this.#release()];
    actions.forEach((action, index) => (buttons.children[index].onclick = action));
  }

  left = (x) => this.area.width / 2 + (x - this.x) * this.scale;
  top = (y) => this.area.height / 2 - (y - this.y) * this.scale;
  xAt = (left) => this.x + (left - this.area.width / 2) / this.scale;
  yAt = (top) => this.y - (top - this.area.height / 2) / this.scale;

  /** The view grows to hold [x0, y0, x1, y1], and shrinks only when most of it is empty, so that it stays calm. */
  include(box) {
    const old = this.#box ?? box;
    const both = box.map((edge, index) => (index < 2 ? Math.min : Math.max)(edge, old[index]));
    const span = ([x0, y0, x1, y1]) => Math.max(x1 - x0, y1 - y0, LEAST_SPAN_M);
    this.#box = span(both) > 2.5 * span(box) ? box : both;
    this.wanted = box;
  }

  /** Moves this share of the way to where it should be, and says whether it has further to go. */
  follow(share) {
    if (this.#steered || !this.#box) return false;
    const [x0, y0, x1, y1] = this.#box;
    const fit = (pixels, metres) => pixels / Math.max(metres + 2 * MARGIN_M, 1.06 * metres, LEAST_SPAN_M);
    const scale = Math.min(fit(this.area.width, x1 - x0), fit(this.area.height, y1 - y0));
    const [dx, dy, growth] = [(x0 + x1) / 2 - this.x, (y0 + y1) / 2 - this.y, scale - this.scale];
    const far = Math.hypot(dx, dy) * scale > 0.5 || Math.abs(growth) > scale / 1000;
    const step = this.scale && far ? share : 1;
    [this.x, this.y, this.scale] = [this.x + step * dx, this.y + step * dy, this.scale + step * growth];
    return step < 1;
  }

  zoom(factor, left = this.area.width / 2, top = this.area.height / 2) {
    if (!this.scale) return;
    const scale = clamp(this.scale * factor, 0.01, 600);
    const kept = this.scale / scale;
    const [x, y] = [this.xAt(left), this.yAt(top)];
    this.#steer(x + (this.x - x) * kept, y + (this.y - y) * kept, scale);
  }

  #steer(x, y, scale) {
    [this.x, this.y, this.scale, this.#steered] = [x, y, scale, true];
    this.area.canvas.style.touchAction = "none";
    this.area.redraw();
  }

  #release() {
    [this.#box, this.#steered] = [this.wanted, false];
    this.area.canvas.style.touchAction = "";
    this.area.redraw();
  }
}
