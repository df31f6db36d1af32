// Paints the rows that are in sight. The canvas is only as tall as the window, since stacks can be deeper than the
// tallest canvas.
"use strict";
/* exported canvas, scroller, draw */
/* global element, KERNEL, WITHOUT_MODULE, isDifference, scene, rowTop, rowAt, found, matchesIn, labelsOf, changeOf,
   points, boxName */

const NARROWEST_LABEL = 28, NARROWEST_UPRIGHT_LABEL = 11, LONGEST_LABEL = 200;
const canvas = element("graph"), scroller = element("scroller");

// From 0.8 to 1 and fixed by the name, so that neighbours differ and a function looks the same everywhere.
function shadeOf(func) {
  return func.shade ??= 0.8 + [...func.name].reduce((hash, c) => (hash * 31 + c.codePointAt(0)) % 101, 0) / 500;
}

// The name of a colour in the style sheet, and its strength.
function fillOf(box, largestChange) {
  const {func, isInlined} = box.node;
  if (!box.range && found.functions?.has(func)) return ["match", 1];
  if (isDifference) {
    const change = changeOf(box.total);
    return [change > 0 ? "grew" : "shrank", Math.min(1, Math.sqrt(Math.abs(change) / largestChange))];
  }
  if (box.range || !func) return ["group", 0];
  if (func.flags & KERNEL) return ["kernel", shadeOf(func)];
  if (isInlined) return ["inlined", shadeOf(func)];
  return [func.flags & WITHOUT_MODULE ? "group" : "user", shadeOf(func)];
}

function labelFor(context, box, room) {
  const fits = text => text.length <= LONGEST_LABEL && context.measureText(text).width <= room;
  const names = box.node.func && !box.range ? labelsOf(box.node.func) : [boxName(box)];
  const change = isDifference ? points(changeOf(box.total)) : "0.00";
  const whole = [...change === "0.00" ? [] : names.map(name => `${name}  ${change}`), ...names].find(fits);
  if (whole) return whole;
  const own = names.at(-1).slice(0, LONGEST_LABEL);
  let length = Math.min(own.length, Math.ceil(own.length * room / context.measureText(own).width));
  while (length > 1 && !fits(`${own.slice(0, length)}…`)) length--;
  return `${own.slice(0, length)}…`;
}

function drawLabel(context, box, y, height) {
  const isUpright = height > 2 * NARROWEST_LABEL && box.width < height * 0.6;
  if (box.width < (isUpright ? NARROWEST_UPRIGHT_LABEL : NARROWEST_LABEL)) return;
  context.save();
  context.font = `${box.node.isInlined && !box.range ? "italic " : ""}12px system-ui, sans-serif`;
  context.translate(box.x + (isUpright ? box.width / 2 - 4.5 : 4), y + (isUpright ? 4 : 13));
  if (isUpright) context.rotate(Math.PI / 2);
  context.fillText(labelFor(context, box, (isUpright ? height : box.width) - 8), 0, 0);
  context.restore();
}

// Whether the box is the last in sight on the way to a match.
function hidesMatch(box, drawn) {
  const {leadsTo} = matchesIn(scene.tree), {node, range} = box;
  if (range) return node.children.slice(...range).some(child => leadsTo[child.id]);
  if (!leadsTo[node.id] || node.depth < scene.zoom.node.depth) return false;
  const inView = node === scene.zoom.node ? node.children.slice(...scene.zoom.range ?? []) : node.children;
  return inView.some(child => leadsTo[child.id] && !drawn.has(child));
}

function drawBox(context, box, y, height, {color, largestChange}) {
  const width = box.width > 2 ? box.width - 1 : box.width, [fill, strength] = fillOf(box, largestChange);
  const fade = box.depth < scene.zoom.node.depth ? 0.45 : 1;
  if (isDifference || !strength) {
    context.fillStyle = color(box.range || (box.parent && !box.node.func) ? "folded" : "same");
    context.fillRect(box.x, y, width, height);
  }
  context.globalAlpha = fade * strength;
  context.fillStyle = color(fill);
  context.fillRect(box.x, y, width, height);
  context.globalAlpha = 1;
  context.fillStyle = context.strokeStyle = color("text");
  drawLabel(context, box, y, height);
  if (box === scene.selected && box.parent)
    context.strokeRect(box.x + 0.5, y + 0.5, Math.max(width - 1, 1), height - 1);
}

function drawMarks(context, depth, bottom) {
  const drawn = new Set(scene.rows[depth + 1]?.flatMap(box => box.range ? box.node.children.slice(...box.range) :
    [box.node]));
  for (const box of scene.rows[depth])
    if (hidesMatch(box, drawn)) context.fillRect(box.x, bottom - 4, Math.max(box.width - 1, 3), 4);
}

function draw() {
  const width = element("extent").clientWidth, height = scroller.clientHeight, top = scroller.scrollTop;
  canvas.style.height = `${height}px`;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d"), style = getComputedStyle(canvas), colors = {};
  const color = name => colors[name] ??= style.getPropertyValue(`--${name}`);
  const palette = {color, largestChange: scene.largestChange};
  context.scale(devicePixelRatio, devicePixelRatio);
  for (let depth = rowAt(top); scene.rows[depth] && rowTop(depth) < top + height; depth++) {
    const y = rowTop(depth) - top, bottom = rowTop(depth + 1) - top - 1;
    for (const box of scene.rows[depth]) drawBox(context, box, y, bottom - y, palette);
    context.fillStyle = color("accent");
    if (found.functions) drawMarks(context, depth, bottom);
  }
}
