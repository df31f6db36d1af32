// Describes a box in words: below the graph for the selected one, and in a tooltip for the one under the pointer.
"use strict";
/* exported boxName, make, showStatus, boxAt, showTooltip, showHeading */
/* global element, profile, isDifference, KERNEL, PROGRAM, scene, rowAt, canvas, scroller, shortName, figure, labelsOf,
   amount, placeText, baseName */

const NAMES_OF_GROUP = 4;
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

function boxName({node, range}) {
  if (range) {
    const names = node.children.slice(...range).slice(0, NAMES_OF_GROUP).map(child => labelsOf(child.func).at(-1));
    const count = range[1] - range[0];
    return `${count.toLocaleString("en")} narrow: ${names.join(", ")}${count > names.length ? ", …" : ""}`;
  }
  if (node.func) return shortName(node.func);
  if (node.parent) return "folded";
  return scene.within ? `all under ${shortName(scene.within.func)}` : "all";
}

function figuresOf({node, range, total}) {
  const self = node.func && !range && !scene.tree.isInverted ? `, self ${figure(node.self)}` : "";
  if (!isDifference || total.every(Boolean)) return figure(total) + self;
  return `${figure(total)}${self}, only in the ${total[0] ? "base" : "new profile"}`;
}

function describe(box) {
  const {func, place, parent, isInlined} = box.node, facts = {name: boxName(box), figures: figuresOf(box)};
  if (box.range) return {...facts, origin: "Zoom in to see them."};
  if (!func) return {...facts, origin: parent ? "Calls too small to keep in this page. Every total counts them." : ""};
  return {
    ...facts,
    place: placeText(place),
    origin: [func.module, func.flags & KERNEL && "kernel", isInlined && "inlined"].filter(Boolean).join(" · "),
    full: func.name === facts.name ? "" : func.name,
  };
}

function showStatus(box) {
  const {name, figures, place = "", origin, full} = describe(box);
  element("name").textContent = name;
  element("figures").textContent = figures;
  element("line").textContent = baseName(place);
  element("more").textContent = [full, place, origin].filter(Boolean).join(" · ");
}

function boxAt({clientX, clientY}) {
  const area = canvas.getBoundingClientRect(), x = clientX - area.left;
  return scene.rows[rowAt(clientY - area.top + scroller.scrollTop)]?.find(box => x >= box.x && x < box.x + box.width);
}

// `pointer` is null if there is none over the graph.
function showTooltip(pointer) {
  const tooltip = element("tooltip"), box = pointer && boxAt(pointer), gap = 14;
  tooltip.hidden = !box;
  canvas.style.cursor = box ? "pointer" : "";
  if (!box) return;
  const facts = Object.entries(describe(box)).filter(([, text]) => text);
  tooltip.replaceChildren(...facts.map(([className, textContent]) => make("div", {className, textContent})));
  const below = pointer.clientY + gap, above = pointer.clientY - gap - tooltip.offsetHeight;
  tooltip.style.left = `${Math.max(0, Math.min(pointer.clientX + gap, innerWidth - tooltip.offsetWidth - gap))}px`;
  tooltip.style.top = `${below + tooltip.offsetHeight < innerHeight ? below : Math.max(0, above)}px`;
}

// The program or the process that has much of the profile, or else the busiest function's module or name.
function subject() {
  const {functions, total} = profile, major = functions.filter(func => func.total[0] >= total[0] / 4);
  const program = major.find(func => func.flags & PROGRAM);
  if (program) return baseName(program.module);
  const process = major.find(func => !func.module && !func.file && !func.self[0] && !func.name.startsWith("["));
  if (process) return shortName(process);
  if (!functions.length) return "Empty profile";
  const busiest = functions.reduce((a, b) => b.self[0] > a.self[0] ? b : a);
  return /^[^[]/.test(busiest.module) ? baseName(busiest.module) : shortName(busiest);
}

function showHeading() {
  const {sides, total, seconds} = profile;
  const name = isDifference ? sides.map(side => side.name).join(" → ") : subject();
  const minute = new Date(1000 * seconds).toISOString().slice(0, 16).replace("T", " ");
  const time = seconds && !isDifference && `${minute} UTC`;
  const facts = isDifference ? "change of share" : [amount(total, 0), time].filter(Boolean).join(" · ");
  element("subject").textContent = name;
  element("summary").textContent = isDifference || sides[0].event === sides[0].unit ? facts :
    `${sides[0].event} · ${facts}`;
  document.title = `${name} · ${facts} · Flame graph`;
  document.documentElement.classList.toggle("difference", isDifference);
}
