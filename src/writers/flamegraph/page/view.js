// Makes the page show what `state` says. Every change goes through here, whether from a control or from the address.
"use strict";
/* exported refresh, resize, change, select, zoomTo, setView, stepToMatch, showFunction, prefersDark */
/* global element, profile, isDifference, state, writeAddress, scene, layOut, childrenOf, boxOf, rowTop, invertBelow,
   found, findFunctions, matchesIn, matchedText, draw, scroller, showStatus, showTable, changeOf, shareOf */

const CALLERS_IN_SIGHT = 2, WIDTH_TO_NOTICE = 4;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
let shown = {}, matchNumber = -1;

function chooseTree() {
  const isInverted = state.view === "inverted", node = isInverted && profile.callees.nodes[Number(state.within)];
  scene.within = node?.func ? node : null;
  if (scene.within) scene.tree = invertBelow(scene.within);
  else scene.tree = isInverted ? profile.callers : profile.callees;
  matchNumber = -1;
}

// An address can be edited, so a zoom to what is not there shows everything.
function chooseZoom() {
  const [id, first, end] = state.zoom.split("-").map(number => parseInt(number)), node = scene.tree.nodes[id];
  const range = node && first < end && end <= node.children.filter(child => child.func).length ? [first, end] : null;
  scene.zoom = {node: node ?? scene.tree.root, range};
}

function select(box) {
  scene.selected = box;
  showStatus(box);
  const lowest = rowTop(box.depth + 1) - scroller.clientHeight;
  scroller.scrollTop = Math.min(rowTop(box.depth), Math.max(scroller.scrollTop, lowest));
  draw();
}

const zoomTop = () => rowTop(Math.max(0, scene.zoom.node.depth - CALLERS_IN_SIGHT));

function resize() {
  const selected = scene.selected?.node;
  layOut(element("extent").clientWidth);
  // A shallow zoom needs no scrolling. A deep one needs room below it, to come to the top.
  const height = rowTop(scene.rows.length), isDeep = height > scroller.clientHeight;
  element("extent").style.height = `${isDeep ? Math.max(height, zoomTop() + scroller.clientHeight) : height}px`;
  if (isDifference) {
    const below = scene.rows.slice(scene.zoom.node.depth).flat();
    // Below 1% of the zoomed share, a change stays pale even if it is the largest.
    const least = Math.max(shareOf(below[0].total, 0), shareOf(below[0].total, 1)) / 100 || 1;
    scene.largestChange = below.reduce((most, box) => Math.max(most, Math.abs(changeOf(box.total))), least);
  }
  scene.selected = (selected && boxOf(selected)) ?? boxOf(scene.zoom.node);
  showStatus(scene.selected);
  draw();
}

function showMatches() {
  const count = found.functions && state.view !== "table" ? matchesIn(scene.tree).outermost.length : 0;
  element("matched").textContent = matchedText();
  element("search").setAttribute("aria-invalid", Boolean(found.problem));
  element("stepper").hidden = !count;
  element("position").textContent = `${matchNumber + 1 || "–"} of ${count.toLocaleString("en")}`;
  if (state.view === "table") showTable();
  else draw();
}

function showControls() {
  const isDark = state.theme ? state.theme === "dark" : prefersDark.matches;
  document.documentElement.classList.toggle("dark", isDark);
  const pressed = {theme: isDark, invert: state.view === "inverted", functions: state.view === "table",
    regex: Boolean(state.regex)};
  for (const [id, isPressed] of Object.entries(pressed)) element(id).setAttribute("aria-pressed", isPressed);
  scroller.hidden = element("footer").hidden = pressed.functions;
  element("table").hidden = !pressed.functions;
  element("reset").disabled = !state.zoom && !state.within;
  element("widths").value = state.widths;
}

function refresh() {
  const before = shown, differs = (...keys) => keys.some(key => state[key] !== before[key]);
  shown = {...state};
  showControls();
  if (differs("view", "within")) chooseTree();
  if (differs("view", "within", "zoom", "widths")) {
    chooseZoom();
    scene.selected = null;
    resize();
    scroller.scrollTop = zoomTop();
  }
  if (!differs("search", "regex")) return showMatches();
  matchNumber = -1;
  element("search").value = state.search;
  return findFunctions(state.search, Boolean(state.regex), showMatches);
}

function change(changes, isStep = false) {
  Object.assign(state, changes);
  writeAddress(isStep);
  refresh();
}

const zoomText = ({node, range}) => node.parent || range ? [node.id, ...range ?? []].join("-") : "";
const zoomTo = box => change({zoom: zoomText(box)}, true);

// Inverting keeps to the samples that were zoomed to, and going back restores that zoom.
function setView(view) {
  const {node} = scene.zoom, zoomed = node.func ? node : node.parent;
  if (view === "inverted") change({view, zoom: "", within: zoomed?.func ? String(zoomed.id) : ""}, true);
  else change({view, zoom: state.view === "inverted" ? state.within : state.zoom, within: ""}, true);
}

// Zooms only as far as it takes to see the node.
function reveal(node) {
  const isInSight = () => boxOf(node)?.width >= WIDTH_TO_NOTICE;
  if (!isInSight()) {
    const size = at => at.total.reduce((sum, _, side) => sum + shareOf(at.total, side), 0);
    let around = node;
    while (around.parent && size(around.parent) < 20 * size(node)) around = around.parent;
    change({zoom: zoomText({node: around})}, true);
  }
  if (!isInSight()) change({zoom: zoomText({node})});
  select(boxOf(node));
}

function stepToMatch(step) {
  const matches = found.functions && state.view !== "table" ? matchesIn(scene.tree).outermost : [];
  if (!matches.length) return;
  matchNumber = ((step < 0 ? Math.max(matchNumber, 0) : matchNumber) + step + matches.length) % matches.length;
  reveal(matches[matchNumber]);
  showMatches();
}

// Nodes are stored heaviest first. If all the function's calls are folded, the inverted tree may still have it.
function showFunction(func) {
  const isIt = node => node.func === func, called = profile.callees.nodes.find(isIt);
  const node = called ?? childrenOf(profile.callers.root).find(isIt);
  if (node) change({view: called ? "graph" : "inverted", zoom: zoomText({node}), within: ""}, true);
}
