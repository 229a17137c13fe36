/** The overview's map, which follows the newest model, and the neighbours of a picked image. */

import { EmbeddingMap } from "./map.js";

const byId = (/** @type {string} */ id) => document.getElementById(id);
const { mapUrl, neighboursUrl } = byId("embedding").dataset;
const map = new EmbeddingMap(byId("map"), byId("legend"), showNeighbours);
let shownRound = "";
let wanted = "";

/** Draw the newest model's map, if it is not the one on show. */
async function followModel() {
  const { round } = byId("counts").dataset;
  if (round === shownRound) return;
  if (!round) return location.reload();
  byId("no-map").textContent = "Loading the map…";
  const response = await fetch(mapUrl);
  if (!response.ok) return;
  map.show(await response.json());
  shownRound = round;
  byId("no-map").hidden = true;
  byId("map-tools").hidden = false;
  if (wanted) showNeighbours(wanted);
}

/** @param {string} name A stimulus. */
async function showNeighbours(name) {
  wanted = name;
  const query = new URLSearchParams({ stimulus: name });
  const response = await fetch(`${neighboursUrl}?${query}`).catch(() => null);
  const answer = await response?.json();
  if (wanted !== name) return;
  const found = response?.ok ? answer : [];
  byId("neighbours-of").textContent = response?.ok
    ? `Most like ${name}, with 90% intervals of similarity:`
    : (answer?.detail ?? "The server did not answer.");
  byId("neighbours").replaceChildren(...found.map(neighbourItem));
  map.mark(response?.ok ? [name, ...found.map((each) => each.name)] : []);
}

/**
 * @param {{name: string, image: string, similarity: number, low: number, high: number}} neighbour
 * @returns {HTMLElement}
 */
function neighbourItem({ name, image, similarity, low, high }) {
  const item = byId("neighbour").content.children[0].cloneNode(true);
  item.querySelector("img").src = image;
  Object.assign(item.querySelector("b"), { textContent: name, title: name });
  item.querySelector("small").textContent =
    `${similarity.toFixed(3)} (${low.toFixed(3)} to ${high.toFixed(3)})`;
  item.querySelector("button").addEventListener("click", () => showNeighbours(name));
  return item;
}

byId("find").addEventListener("submit", (event) => {
  event.preventDefault();
  showNeighbours(event.target.elements.stimulus.value.trim());
});
for (const button of byId("map-tools").children) {
  button.addEventListener("click", () => map.view.zoomBy(Number(button.value)));
}
document.addEventListener("live", followModel);
followModel();
