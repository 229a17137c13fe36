/** Draws an embedding: a dot for each stimulus, and a thumbnail wherever there is room for one. */

const THUMBNAIL = 44;
const GLIDE_MS = 900;
const MOST_LABELS_LISTED = 20;

/**
 * @typedef {object} Picture What the API's `map/` gives: one entry a stimulus in each list.
 * @property {string[]} name Original paths.
 * @property {string[]} label Subfolders.
 * @property {string[]} image Addresses of renditions.
 * @property {[number, number][]} point Places on the plane.
 */

export class EmbeddingMap {
  /** @type {Picture | null} */
  #picture = null;
  /** @type {Map<string, HTMLImageElement>} */
  #images = new Map();
  /** @type {Map<string, string>} */
  #colours = new Map();
  /** Each stimulus's place in pixels, and where it glides from. */
  #places = [];
  #origins = [];
  #pictured = [];
  #glideStart = 0;
  #frame = 0;

  /**
   * @param {HTMLCanvasElement} canvas Where to draw.
   * @param {HTMLElement} legend A list for the labels' colours.
   */
  constructor(canvas, legend) {
    this.canvas = canvas;
    this.legend = legend;
    new ResizeObserver(() => this.#layOut()).observe(canvas);
  }

  /** @param {Picture} picture The map to move to. */
  show(picture) {
    const before = new Map(this.#picture?.name.map((name, i) => [name, this.#places[i]]));
    this.#picture = picture;
    this.#origins = picture.name.map((name) => before.get(name));
    const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
    this.#glideStart = still ? -GLIDE_MS : performance.now();
    this.#listLabels();
    this.#layOut();
  }

  #listLabels() {
    const labels = [...new Set(this.#picture.label)].sort();
    // Steps of the golden angle keep neighbouring labels' hues apart, however many there are.
    this.#colours = new Map(labels.map((label, i) => [label, `oklch(62% 0.16 ${260 + i * 137.5})`]));
    const listed = labels.length > 1 && labels.length <= MOST_LABELS_LISTED ? labels : [];
    this.legend.replaceChildren(
      ...listed.map((label) => {
        const item = document.createElement("li");
        item.textContent = label || "no label";
        item.style.setProperty("--colour", this.#colours.get(label));
        return item;
      }),
    );
  }

  #layOut() {
    if (!this.#picture) return;
    const { point } = this.#picture;
    const size = [this.canvas.clientWidth, this.canvas.clientHeight];
    const [low, high] = [Math.min, Math.max].map((pick) =>
      [0, 1].map((axis) => point.reduce((edge, at) => pick(edge, at[axis]), point[0][axis])),
    );
    const scale = Math.min(
      ...size.map((side, axis) => (side - THUMBNAIL - 6) / (high[axis] - low[axis] || 1)),
    );
    this.#places = point.map((at) =>
      size.map((side, axis) => side / 2 + (at[axis] - (low[axis] + high[axis]) / 2) * scale),
    );
    this.#pictured = [];
    this.#places.forEach(([x, y], i) => {
      const covers = (j) =>
        Math.hypot(this.#places[j][0] - x, this.#places[j][1] - y) < THUMBNAIL * 0.6;
      if (!this.#pictured.some(covers)) this.#pictured.push(i);
    });
    [this.canvas.width, this.canvas.height] = size.map((side) => side * devicePixelRatio);
    this.#drawSoon();
  }

  #drawSoon() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#draw());
  }

  #draw() {
    const pen = this.canvas.getContext("2d");
    const left = Math.max(0, 1 - (performance.now() - this.#glideStart) / GLIDE_MS) ** 3;
    const now = this.#places.map((place, i) =>
      place.map((to, axis) => to + left * ((this.#origins[i]?.[axis] ?? to) - to)),
    );
    pen.reset();
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.imageSmoothingQuality = "high";
    const square = (i, side) => {
      pen.fillStyle = this.#colours.get(this.#picture.label[i]);
      pen.fillRect(now[i][0] - side / 2, now[i][1] - side / 2, side, side);
    };
    now.forEach((_, i) => square(i, now.length > 2000 ? 2 : 5));
    for (const i of this.#pictured) {
      const image = this.#image(this.#picture.image[i]);
      if (!image.naturalWidth) continue;
      const side = Math.min(image.naturalWidth, image.naturalHeight);
      const crop = [(image.naturalWidth - side) / 2, (image.naturalHeight - side) / 2, side, side];
      square(i, THUMBNAIL + 4);
      pen.drawImage(image, ...crop, ...now[i].map((at) => at - THUMBNAIL / 2), THUMBNAIL, THUMBNAIL);
    }
    if (left > 0) this.#drawSoon();
  }

  /**
   * @param {string} url A rendition's address.
   * @returns {HTMLImageElement} Its image, which redraws the map when it has loaded.
   */
  #image(url) {
    if (!this.#images.has(url)) {
      const image = new Image();
      image.addEventListener("load", () => this.#drawSoon());
      image.src = url;
      this.#images.set(url, image);
    }
    return this.#images.get(url);
  }
}
