// Connects the keyboard, the pointer and the buttons, and starts the page.
"use strict";
/* global element, state, readAddress, scene, canvas, scroller, draw, boxAt, showTooltip, showHeading, refresh, resize,
   change, select, zoomTo, setView, stepToMatch, prefersDark */

const TYPING_PAUSE_MS = 120;
let pointer = null, typingTimer = null, isTouch = false;

function neighbour(step) {
  const row = scene.rows[scene.selected.depth];
  return row[row.indexOf(scene.selected) + step];
}

function widestChild() {
  const children = (scene.rows[scene.selected.depth + 1] ?? []).filter(box => box.parent === scene.selected);
  return children.sort((a, b) => b.width - a.width)[0];
}

function focusBox(box) {
  canvas.focus({preventScroll: true});
  select(box ?? scene.selected);
}

function applySearch() {
  clearTimeout(typingTimer);
  change({search: element("search").value});
}

const toggleView = view => setView(state.view === view ? "graph" : view);
const toggleDark = () => change({theme: document.documentElement.classList.contains("dark") ? "light" : "dark"});
const resetZoom = () => change({zoom: "", within: ""}, true);
const GRAPH_KEYS = new Map(Object.entries({
  arrowup: () => focusBox(scene.selected.parent),
  arrowdown: () => focusBox(widestChild()),
  arrowleft: () => focusBox(neighbour(-1)),
  arrowright: () => focusBox(neighbour(1)),
  enter: () => zoomTo(scene.selected),
  escape: resetZoom,
  n: event => stepToMatch(event.shiftKey ? -1 : 1),
}));
const PAGE_KEYS = new Map(Object.entries({
  "/": () => element("search").focus(),
  i: () => toggleView("inverted"),
  f: () => toggleView("table"),
  t: toggleDark,
}));

function leaveSearch(event) {
  if (event.key === "Escape") event.target.value = "";
  applySearch();
  event.target.blur();
  canvas.focus({preventScroll: true});
}

function actionFor({key, target}) {
  if (target === element("search")) return key === "Escape" || key === "Enter" ? leaveSearch : null;
  if (target.matches("select") || (key === "Enter" && target.matches("button"))) return null;
  const isForGraph = state.view !== "table" && target !== element("more");
  return PAGE_KEYS.get(key.toLowerCase()) ?? (isForGraph ? GRAPH_KEYS.get(key.toLowerCase()) : null);
}

function onKey(event) {
  const action = !event.ctrlKey && !event.metaKey && !event.altKey && actionFor(event);
  if (!action) return;
  event.preventDefault();
  action(event);
  showTooltip(pointer = null);
}

// A finger cannot hover, so its first tap selects and its second zooms.
function onClick(event) {
  const box = boxAt(event);
  if (box && isTouch && box !== scene.selected) select(box);
  else if (box) zoomTo(box);
  showTooltip(pointer = null);
}

function followAddress() {
  readAddress();
  refresh();
  showTooltip(pointer);
}

showHeading();
followAddress();
addEventListener("popstate", followAddress);
prefersDark.onchange = refresh;
document.onkeydown = onKey;
element("search").oninput = () => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(applySearch, TYPING_PAUSE_MS);
};
element("regex").onclick = () => change({regex: state.regex ? "" : "1", search: element("search").value});
element("previous").onclick = () => stepToMatch(-1);
element("next").onclick = () => stepToMatch(1);
element("invert").onclick = () => toggleView("inverted");
element("functions").onclick = () => toggleView("table");
element("theme").onclick = toggleDark;
element("reset").onclick = resetZoom;
element("widths").onchange = event => change({widths: event.target.value, zoom: state.zoom.split("-")[0]});
canvas.onclick = onClick;
canvas.onpointerdown = event => { isTouch = event.pointerType === "touch"; };
canvas.onpointermove = event => showTooltip(pointer = event.pointerType === "touch" ? null : event);
canvas.onpointerleave = () => showTooltip(pointer = null);
scroller.onscroll = () => {
  draw();
  showTooltip(pointer);
};
new ResizeObserver(() => scroller.hidden || resize()).observe(scroller);
