// What the user has chosen to see. It is kept in the address, so that Back, reloading and sharing all work.
"use strict";
/* exported state, readAddress, writeAddress */
/* global profile */

const DEFAULTS = Object.freeze({
  view: "graph", // or "inverted" or "table"
  zoom: "", // a node's number; then, to show only some of its children, the first and the end of those
  within: "", // in the inverted view, the node of the plain view whose samples are shown
  search: "",
  regex: "",
  theme: "", // "light" or "dark"; otherwise the system's
  sort: "", // a column of the table, after "-" for the reverse order
  widths: "both", // or "new" or "base"
});
const state = {...DEFAULTS};

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const [key, value] of Object.entries(DEFAULTS)) state[key] = given.get(key) ?? value;
  if (given.get("page") !== profile.fingerprint) state.zoom = state.within = "";
}

// Back undoes a step, and passes over any other change.
function writeAddress(isStep) {
  const given = new URLSearchParams(Object.entries(state).filter(([key, value]) => value !== DEFAULTS[key]));
  if (state.zoom || state.within) given.set("page", profile.fingerprint);
  if (String(given) !== location.hash.slice(1)) history[isStep ? "pushState" : "replaceState"](null, "", `#${given}`);
}
