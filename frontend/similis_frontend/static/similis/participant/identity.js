/** @file Who is at the screen, on a computer that several people may share. */

import { byId } from "./dom.js";
import { Outbox } from "./outbox.js";
import { ask } from "./screens.js";
import { People, randomKey } from "./storage.js";
import { say } from "./texts.js";

/**
 * @typedef {object} Visitor
 * @property {import("./storage.js").Store} store Their own.
 * @property {boolean} inLab Whether the link is for a computer at which people take turns.
 * @property {() => void} consented Makes them the one whom the link offers to resume.
 */

/**
 * Find out who has come, and ask if it could be someone new. An ID in the link settles it.
 * @param {string} slug
 * @param {string} identity Empty for a link that names no one.
 * @returns {Promise<Visitor>}
 */
export async function identify(slug, identity) {
  const people = new People(slug, identity);
  if (identity) return { store: people.storeOf(""), inLab: false, consented() {} };

  const inLab = new URLSearchParams(location.search).get("lab") === "1";
  const { latest, present } = people;
  const earlier = people.storeOf(latest);
  const person = await (inLab ? nextInLab(people) : (present ?? claimed(latest, earlier)));
  const store = people.storeOf(person);
  people.present = person;

  const become = (other) => () => {
    people.present = other;
    location.reload();
  };
  for (const button of document.querySelectorAll("[data-not-you]")) {
    if (inLab) button.textContent = say("Next participant");
    Object.assign(button, { hidden: false, onclick: become(randomKey()) });
  }
  byId("resumed").hidden = inLab || present === null || !store.get("session");
  byId("not-you-again").hidden = !store.get("codes");
  if (person !== latest && earlier.get("session")) {
    // Whoever was here before may have left answers that never reached the server.
    new Outbox(earlier, earlier.get("session")).emptied().catch(() => {});
    const mistaken = !inLab && !store.get("session");
    Object.assign(byId("was-me"), { hidden: !mistaken, onclick: become(latest) });
  }

  const consented = () => {
    people.latest = person;
    byId("was-me").hidden = true;
    byId("not-you-again").hidden = false;
  };
  return { store, inLab, consented };
}

/**
 * @param {People} people
 * @returns {Promise<string> | string} Someone new, unless a session under way was reloaded.
 */
function nextInLab(people) {
  if (people.present === null) return randomKey();
  const store = people.storeOf(people.present);
  return store.get("finished") ? randomKey() : claimed(people.present, store);
}

/**
 * @param {string} person
 * @param {import("./storage.js").Store} store Theirs.
 * @returns {Promise<string>} That person, or someone new if the visitor says that it is not they.
 */
async function claimed(person, store) {
  if (!store.get("session") && !store.get("codes")) return person;
  byId("left-finished").hidden = !store.get("finished");
  byId("left-unfinished").hidden = Boolean(store.get("finished"));
  return (await ask("returning")) === "same" ? person : randomKey();
}
