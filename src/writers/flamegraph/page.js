"use strict";

const INLINED = 1, KERNEL = 2, WITHOUT_MODULE = 4;
const ROW_HEIGHT = 19, NARROWEST_BOX = 0.5, NARROWEST_LABEL = 28;
const element = id => document.getElementById(id);
const canvas = element("graph"), scroller = element("scroller"), tooltip = element("tooltip");

// The encoding is described in flamegraph.c.
function decode(data) {
  const [digits, ...lines] = data.split("\n");
  const [event, unit, ...texts] = lines.map(line => line.replaceAll("\t", "<"));
  let position = 0;
  function next() {
    for (let number = 0, scale = 1; ; scale *= 32) {
      const digit = digits.charCodeAt(position++) - 63;
      number += (digit & 31) * scale;
      if (!(digit & 32)) return number;
    }
  }
  const frames = Array.from({length: next()}, () => ({name: texts[next()], module: texts[next()], flags: next()}));
  const places = Array.from({length: next()}, () => ({file: texts[next()], line: next()}));
  const count = next(), self = new Float64Array(count);
  const [parent, frame, place, firstChild, sibling] = Array.from({length: 5}, () => new Uint32Array(count));
  for (let node = 0; node < count; node++) {
    parent[node] = node - next();
    frame[node] = next();
    place[node] = next();
    self[node] = next();
  }
  const total = self.slice();
  for (let node = count - 1; node > 0; node--) {
    total[parent[node]] += total[node];
    sibling[node] = firstChild[parent[node]];
    firstChild[parent[node]] = node;
  }
  return {event, unit, frames, places, count, parent, frame, place, self, total, firstChild, sibling};
}

const tree = decode(element("data").textContent);
const view = {inverted: false, root: null, zoomed: null, selected: null, rows: [], matches: null};

// A box is what gets drawn. Its children are made when first needed, so a large profile costs only what is in sight.
function makeBox(parent, node, total) {
  return {parent, node, total, frame: tree.frames[tree.frame[node]], depth: parent ? parent.depth + 1 : 0};
}

function callees(box) {
  const boxes = [];
  for (let node = tree.firstChild[box.node]; node; node = tree.sibling[node])
    boxes.push(makeBox(box, node, tree.total[node]));
  return boxes.sort((a, b) => (a.frame.name > b.frame.name) - (a.frame.name < b.frame.name));
}

// An inverted box stands for many nodes: `weights` gives each the weight that reached it from the leaves.
function callers(box) {
  const byFrame = new Map();
  function add(weight, node) {
    if (!node || !weight) return;
    let caller = byFrame.get(tree.frame[node]);
    if (!caller) byFrame.set(tree.frame[node], caller = Object.assign(makeBox(box, node, 0), {weights: new Map()}));
    const sum = (caller.weights.get(node) ?? 0) + weight;
    caller.weights.set(node, sum);
    caller.total += weight;
    if (sum > caller.weights.get(caller.node)) caller.node = node;
  }
  if (box.parent) box.weights.forEach((weight, node) => add(weight, tree.parent[node]));
  else tree.self.forEach(add);
  return [...byFrame.values()].sort((a, b) => b.total - a.total);
}

function childrenOf(box) {
  return box.children ??= view.inverted ? callers(box) : callees(box);
}

function layOut() {
  const width = element("extent").clientWidth, scale = width / view.zoomed.total;
  view.rows = [];
  for (let box = view.zoomed; box; box = box.parent) view.rows[box.depth] = [Object.assign(box, {x: 0, width})];
  for (let depth = view.zoomed.depth; view.rows[depth]; depth++) {
    for (const box of view.rows[depth]) {
      let x = box.x;
      for (const child of childrenOf(box)) {
        Object.assign(child, {x, width: child.total * scale});
        x += child.width;
        if (child.width >= NARROWEST_BOX) (view.rows[depth + 1] ??= []).push(child);
      }
    }
  }
  element("extent").style.height = `${view.rows.length * ROW_HEIGHT}px`;
  element("reset").disabled = view.zoomed === view.root;
  draw();
}

function kindOf(frame) {
  if (view.matches?.has(frame)) return "match";
  if (frame.flags & KERNEL) return "kernel";
  if (frame.flags & INLINED) return "inlined";
  return frame.flags & WITHOUT_MODULE ? "group" : "user";
}

// From 0.8 to 1 and fixed by the name, so that neighbours differ and a function looks the same everywhere.
function shadeOf(frame) {
  return frame.shade ??= 0.8 + [...frame.name].reduce((hash, c) => (hash * 31 + c.codePointAt(0)) % 101, 0) / 500;
}

function drawLabel(context, box, y) {
  const room = box.width - 8;
  context.font = `${box.frame.flags & INLINED ? "italic " : ""}12px system-ui, sans-serif`;
  let name = box.frame.name;
  // Otherwise the narrow boxes of a Go program would all show the same start of an import path.
  if (context.measureText(name).width > room) name = name.replace(/^(?:[\w.-]+\/)+(?=.)/, "");
  let label = name;
  for (let length = Math.min(label.length, 400), width; length && (width = context.measureText(label).width) > room;) {
    length = Math.min(length - 1, Math.floor(label.length * room / width));
    label = `${name.slice(0, length)}…`;
  }
  context.fillText(label, box.x + 4, y + 13);
}

// The canvas is only as tall as the window, since stacks can be deeper than the tallest canvas.
function draw() {
  const width = element("extent").clientWidth, height = Math.min(scroller.clientHeight, view.rows.length * ROW_HEIGHT);
  canvas.style.height = `${height}px`;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d"), style = getComputedStyle(canvas), colors = {};
  const color = name => colors[name] ??= style.getPropertyValue(`--${name}`);
  const top = scroller.scrollTop, first = Math.max(0, Math.floor(top / ROW_HEIGHT));
  context.scale(devicePixelRatio, devicePixelRatio);
  for (const box of view.rows.slice(first, Math.ceil((top + height) / ROW_HEIGHT)).flat()) {
    const y = box.depth * ROW_HEIGHT - top;
    context.globalAlpha = box.depth < view.zoomed.depth ? 0.45 : shadeOf(box.frame);
    context.fillStyle = color(kindOf(box.frame));
    context.fillRect(box.x, y, box.width > 2 ? box.width - 1 : box.width, ROW_HEIGHT - 1);
    context.globalAlpha = 1;
    context.fillStyle = context.strokeStyle = color("text");
    if (box.width >= NARROWEST_LABEL) drawLabel(context, box, y);
    if (box === view.selected && document.activeElement === canvas)
      context.strokeRect(box.x + 0.5, y + 0.5, Math.max(box.width - 2, 1), ROW_HEIGHT - 2);
  }
}

const amount = weight => `${weight.toLocaleString("en")} ${weight === 1 ? tree.unit.replace(/s$/, "") : tree.unit}`;
const share = weight => `${amount(weight)} (${(100 * weight / (tree.total[0] || 1)).toFixed(2)}%)`;

function describe(box) {
  const {name, module, flags} = box.frame, {file, line} = tree.places[tree.place[box.node]];
  return [
    name,
    share(box.total) + (view.inverted || !box.parent ? "" : `, self ${share(tree.self[box.node])}`),
    file && (line ? `${file}:${line}` : file),
    [module, flags & KERNEL && "kernel", flags & INLINED && "inlined"].filter(Boolean).join(" · "),
  ].filter(Boolean);
}

function select(box) {
  view.selected = box;
  element("status").textContent = describe(box).join(" · ");
  const y = box.depth * ROW_HEIGHT;
  scroller.scrollTop = Math.min(y, Math.max(scroller.scrollTop, y + ROW_HEIGHT - scroller.clientHeight));
  draw();
}

function zoom(box) {
  view.zoomed = box;
  tooltip.hidden = true;
  layOut();
  select(box);
}

function setInverted(inverted) {
  view.inverted = inverted;
  element("invert").setAttribute("aria-pressed", inverted);
  zoom(view.root = makeBox(null, 0, tree.total[0]));
}

function setDark(dark) {
  document.documentElement.classList.toggle("dark", dark);
  element("theme").setAttribute("aria-pressed", dark);
  draw();
}

// Names such as "(*T).run" and "operator[]" are full of pattern syntax, so the plain text always matches too.
function matcher(query) {
  const plain = query.toLowerCase(), contains = name => name.toLowerCase().includes(plain);
  try {
    const pattern = new RegExp(query, "i");
    return name => contains(name) || pattern.test(name);
  } catch {
    return contains;
  }
}

// A sample counts once, however many of its frames match.
function matchedWeight() {
  const matches = tree.frames.map(frame => view.matches.has(frame)), covered = new Uint8Array(tree.count);
  let weight = 0;
  for (let node = 1; node < tree.count; node++) {
    covered[node] = covered[tree.parent[node]] || matches[tree.frame[node]];
    if (covered[node]) weight += tree.self[node];
  }
  return weight;
}

function search() {
  const query = element("search").value, test = matcher(query);
  view.matches = query ? new Set(tree.frames.slice(1).filter(frame => test(frame.name))) : null;
  element("matched").textContent = query && `Matched ${share(matchedWeight())}`;
  draw();
}

function boxUnder(event) {
  const row = view.rows[Math.floor((event.offsetY + scroller.scrollTop) / ROW_HEIGHT)];
  return row?.find(box => event.offsetX >= box.x && event.offsetX < box.x + box.width);
}

function showTooltip(event) {
  const box = boxUnder(event), gap = 14;
  tooltip.hidden = !box;
  canvas.style.cursor = box ? "pointer" : "";
  if (!box) return;
  const paragraph = textContent => Object.assign(document.createElement("div"), {textContent});
  tooltip.replaceChildren(...describe(box).map(paragraph));
  const below = event.clientY + gap, above = event.clientY - gap - tooltip.offsetHeight;
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + gap, innerWidth - tooltip.offsetWidth - gap))}px`;
  tooltip.style.top = `${below + tooltip.offsetHeight < innerHeight ? below : Math.max(0, above)}px`;
}

function neighbour(step) {
  const row = view.rows[view.selected.depth] ?? [];
  return row[row.indexOf(view.selected) + step];
}

function widestChild() {
  const children = (view.rows[view.selected.depth + 1] ?? []).filter(box => box.parent === view.selected);
  return children.sort((a, b) => b.total - a.total)[0];
}

function focusBox(box) {
  canvas.focus({preventScroll: true});
  select(box ?? view.selected);
}

const toggleInverted = () => setInverted(!view.inverted);
const toggleDark = () => setDark(!document.documentElement.classList.contains("dark"));
const KEYS = new Map(Object.entries({
  arrowup: () => focusBox(view.selected.parent),
  arrowdown: () => focusBox(widestChild()),
  arrowleft: () => focusBox(neighbour(-1)),
  arrowright: () => focusBox(neighbour(1)),
  enter: () => zoom(view.selected),
  escape: () => zoom(view.root),
  "/": () => element("search").focus(),
  i: toggleInverted,
  t: toggleDark,
}));

function onKey(event) {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey || (key === "enter" && event.target.matches("button"))) return;
  if (event.target === element("search")) {
    if (key !== "escape" && key !== "enter") return;
    if (key === "escape") event.target.value = "";
    search();
    focusBox(view.selected);
  } else if (KEYS.has(key)) {
    KEYS.get(key)();
  } else {
    return;
  }
  event.preventDefault();
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
element("summary").textContent = `${tree.event} · ${amount(tree.total[0])}`;
setInverted(false);
setDark(prefersDark.matches);
prefersDark.onchange = () => setDark(prefersDark.matches);
element("search").oninput = search;
element("invert").onclick = toggleInverted;
element("theme").onclick = toggleDark;
element("reset").onclick = () => zoom(view.root);
canvas.onclick = event => zoom(boxUnder(event) ?? view.zoomed);
canvas.onmousemove = showTooltip;
canvas.onmouseleave = () => { tooltip.hidden = true; };
canvas.onfocus = canvas.onblur = scroller.onscroll = draw;
document.onkeydown = onKey;
new ResizeObserver(layOut).observe(scroller);
