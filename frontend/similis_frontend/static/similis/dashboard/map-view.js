/** Pans and zooms a canvas by mouse, touch and keyboard. */

const MOST_ZOOM = 200;
const CLICK_SLACK = 5;
const KEY_STEPS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

/** A place `p` of the unzoomed picture is on screen at `p * zoom + (x, y)`. */
export class MapView {
  zoom = 1;
  x = 0;
  y = 0;
  /** @type {Map<number, [number, number]>} */
  #pointers = new Map();
  #travelled = 0;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {() => void} onMove
   * @param {(x: number, y: number) => void} onClick
   */
  constructor(canvas, onMove, onClick) {
    this.canvas = canvas;
    this.onMove = onMove;
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      if (!this.#pointers.size) this.#travelled = 0;
      this.#pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    });
    canvas.addEventListener("pointermove", (event) => this.#drag(event));
    canvas.addEventListener("lostpointercapture", (event) => this.#pointers.delete(event.pointerId));
    canvas.addEventListener("click", (event) => {
      if (this.#travelled < CLICK_SLACK) onClick(event.offsetX, event.offsetY);
    });
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    canvas.addEventListener("keydown", (event) => this.#key(event));
  }

  /**
   * @param {number} factor
   * @param {number} x The place on screen that stays put.
   * @param {number} y
   */
  zoomBy(factor, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    const change = Math.min(MOST_ZOOM, Math.max(1, this.zoom * factor)) / this.zoom;
    this.zoom *= change;
    this.#moveBy((this.x - x) * (change - 1), (this.y - y) * (change - 1));
  }

  /**
   * @param {number} across
   * @param {number} down
   */
  #moveBy(across, down) {
    const within = (offset, side) => Math.min(0, Math.max(side * (1 - this.zoom), offset));
    this.x = within(this.x + across, this.canvas.clientWidth);
    this.y = within(this.y + down, this.canvas.clientHeight);
    this.canvas.classList.toggle("zoomed", this.zoom > 1);
    this.onMove();
  }

  /** @param {PointerEvent} event */
  #drag({ pointerId, offsetX: x, offsetY: y }) {
    const from = this.#pointers.get(pointerId);
    if (!from) return;
    const other = [...this.#pointers.values()].find((place) => place !== from);
    this.#pointers.set(pointerId, [x, y]);
    this.#travelled += Math.hypot(x - from[0], y - from[1]);
    const span = ([a, b]) => Math.hypot(a - other[0], b - other[1]) || 1;
    if (other) this.zoomBy(span([x, y]) / span(from), ...other);
    else this.#moveBy(x - from[0], y - from[1]);
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    // Until the map is clicked or pinched, the wheel goes on scrolling the page.
    if (!event.ctrlKey && document.activeElement !== this.canvas) return;
    event.preventDefault();
    this.zoomBy(2 ** (-event.deltaY / (event.ctrlKey ? 80 : 300)), event.offsetX, event.offsetY);
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const [step, factor] = [KEY_STEPS[event.key], { "+": 1.5, "=": 1.5, "-": 1 / 1.5 }[event.key]];
    if (event.ctrlKey || event.metaKey || !(step || factor)) return;
    event.preventDefault();
    if (step) this.#moveBy(step[0] * 60, step[1] * 60);
    else this.zoomBy(factor);
  }
}
