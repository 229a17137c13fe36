/** The study's overview: live counts, and a map that follows the newest model. */

import { keepLive } from "./live.js";
import { EmbeddingMap } from "./map.js";

const { liveUrl, mapUrl } = document.getElementById("overview").dataset;
const map = new EmbeddingMap(document.getElementById("map"), document.getElementById("legend"));
let shownRound = "";

/** Draw the newest model's map, if it is not the one on show. */
async function followModel() {
  const { round } = document.getElementById("counts").dataset;
  if (round === shownRound) return;
  const response = await fetch(mapUrl);
  if (!response.ok) return;
  map.show(await response.json());
  shownRound = round;
  document.getElementById("no-map").hidden = true;
  document.getElementById("model-link").hidden = false;
}

followModel();
keepLive(liveUrl, (reached) => {
  document.getElementById("offline").hidden = reached;
  if (reached) followModel();
});
