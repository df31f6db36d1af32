// Turns the part of a tree that is in view into rows of boxes.
//
// A box shows a node. Children that are too narrow to see share a box, a group, so that no weight leaves a gap. A
// group has its parent's `node`, and a `range` of that node's children. The zoom has the same two fields.
"use strict";
/* exported ROW_HEIGHT, scene, childrenOf, layOut, rowTop, rowAt, boxOf */
/* global state, isDifference, shareOf, sumOf, shortName */

const ROW_HEIGHT = 19, TALL_ROW_HEIGHT = 8 * ROW_HEIGHT;
const NARROWEST_BOX = 1, NARROWEST_TALL_BOX = 12, READABLE_BOX = 70, GROUP_SIZE = 24;
const scene = {tree: null, zoom: null, rows: [], selected: null, hasTallRow: false};

function sizeOf(weight) {
  if (!isDifference) return weight[0];
  return (state.widths === "new" ? 0 : shareOf(weight, 0)) + (state.widths === "base" ? 0 : shareOf(weight, 1));
}

function byName(a, b) {
  const left = shortName(a.func), right = shortName(b.func);
  return (left > right) - (left < right);
}

// The widest first, and a folded box last.
function childrenOf(node) {
  if (node.children.length < 2) return node.children;
  return node.children.sort((a, b) => !a.func - !b.func || sizeOf(b.total) - sizeOf(a.total) || a.id - b.id);
}

function totalOf(node, range) {
  return range ? sumOf(node.children.slice(...range).map(child => child.total), scene.tree.zero) : node.total;
}

// Each group is wide enough for a label, and otherwise so small that zooming to it gives its members one.
function groupsOf(node, first, end, scale) {
  const groups = [];
  if (first === end) return groups;
  let widthLeft = sizeOf(totalOf(node, [first, end])) * scale;
  for (let start = first, at = first, width = 0; at < end;) {
    width += sizeOf(node.children[at++].total) * scale;
    if (at < end && (at - start < GROUP_SIZE || Math.min(width, widthLeft - width) < READABLE_BOX)) continue;
    const range = [start, at], total = totalOf(node, range);
    widthLeft -= width;
    groups.push(at - start > 1 ? {node, range, total} : {node: node.children[start], total});
    [start, width] = [at, 0];
  }
  return groups;
}

function boxesBelow(node, range, scale, narrowest) {
  const children = childrenOf(node), [first, last] = range ?? [0, children.length];
  const folded = last > first && !children[last - 1].func ? [children[last - 1]] : [], end = last - folded.length;
  let split = first;
  while (split < end && sizeOf(children[split].total) * scale >= narrowest) split++;
  const wide = children.slice(first, split), plain = child => ({node: child, total: child.total});
  if (!scene.tree.isInverted) wide.sort(byName);
  return [...wide.map(plain), ...groupsOf(node, split, end, scale), ...folded.map(plain)];
}

function placeChildren(box, range, scale) {
  const depth = box.depth + 1, narrowest = scene.hasTallRow && depth === 1 ? NARROWEST_TALL_BOX : NARROWEST_BOX;
  let x = box.x;
  for (const child of boxesBelow(box.node, range, scale, narrowest)) {
    Object.assign(child, {x, depth, width: sizeOf(child.total) * scale, parent: box});
    x += child.width;
    if (child.width >= NARROWEST_BOX / 2) (scene.rows[depth] ??= []).push(child);
  }
}

function layOut(width) {
  const {node, range} = scene.zoom, inView = childrenOf(node).slice(...range ?? []);
  const scale = width / (sizeOf(totalOf(node, range)) || 1);
  scene.rows = Array.from({length: node.depth + 1});
  for (let at = node; at; at = at.parent)
    scene.rows[at.depth] = [{node: at, total: at.total, x: 0, width, depth: at.depth}];
  scene.rows.forEach(([box], depth) => { box.parent = scene.rows[depth - 1]?.[0]; });
  // A large program's time is spread over many functions, whose names fit only upright.
  scene.hasTallRow = scene.tree.isInverted && !node.parent &&
    inView.some(child => sizeOf(child.total) * scale < READABLE_BOX);
  placeChildren(scene.rows[node.depth][0], range, scale);
  for (let depth = node.depth + 1; scene.rows[depth]; depth++)
    for (const box of scene.rows[depth]) if (!box.range) placeChildren(box, null, scale);
}

const extraHeight = () => scene.hasTallRow ? TALL_ROW_HEIGHT - ROW_HEIGHT : 0;
const rowTop = depth => depth * ROW_HEIGHT + (depth > 1 ? extraHeight() : 0);
const rowAt = y => y < ROW_HEIGHT ? 0 : Math.max(1, Math.floor((y - extraHeight()) / ROW_HEIGHT));
const boxOf = node => scene.rows[node.depth]?.find(box => box.node === node && !box.range);
