// Trees of calls. A weight is an array with a number for each side: one, or the base's and the new profile's.
"use strict";
/* exported Tree, sumOf, invertBelow */

const plus = (a, b) => a.map((weight, side) => weight + b[side]);
const sumOf = (weights, zero) => weights.reduce(plus, zero);
const NO_CHILDREN = Object.freeze([]);

// A node without a function is the root, or else a folded box. Parents come before their children in `nodes`.
class Tree {
  constructor(total, isInverted) {
    this.isInverted = isInverted;
    this.zero = total.map(() => 0);
    this.nodes = [];
    this.root = this.add(null, null, false, total, null);
  }

  add(parent, func, isInlined, total, place) {
    const node = {id: this.nodes.length, parent, depth: parent ? parent.depth + 1 : 0, func, isInlined, total, place,
      self: this.zero, selfPlace: null, children: NO_CHILDREN};
    this.nodes.push(node);
    if (parent?.children === NO_CHILDREN) parent.children = [node];
    else parent?.children.push(node);
    return node;
  }

  // Gives each node a folded box for the weight that neither it nor its children account for.
  finish() {
    for (const node of this.nodes.slice()) {
      const rest = node.total.map((total, side) => {
        const missing = node.children.reduce((left, child) => left - child.total[side], total - node.self[side]);
        // Sums beyond 2^53 are rounded.
        return Number.isSafeInteger(total) || missing > total * 1e-9 ? missing : 0;
      });
      if (rest.some(Boolean)) this.add(node, null, false, rest, null).self = rest;
    }
    return this;
  }
}

function hottestPlace(walks, placeOf) {
  const side = walks.some(walk => walk.weight[1]) ? 1 : 0, sums = new Map();
  let hottest = null, most = 0;
  for (const walk of walks) {
    const place = placeOf(walk.at), sum = (sums.get(place.line) ?? 0) + walk.weight[side];
    sums.set(place.line, sum);
    if (sum > most) [hottest, most] = [place, sum];
  }
  return hottest;
}

function groupByFrame(walks) {
  const groups = new Map();
  for (const walk of walks) {
    const frame = 2 * walk.at.func.id + walk.at.isInlined;
    if (groups.has(frame)) groups.get(frame).push(walk);
    else groups.set(frame, [walk]);
  }
  return groups.values();
}

// The inverted tree of just the samples under one node. It grows level by level, and what is left after a fixed
// amount of work is folded, so that deep stacks cannot stall the page.
function invertBelow(scope) {
  const tree = new Tree(scope.total, true), below = [scope];
  for (const node of below) node.children.forEach(child => below.push(child));
  const leaves = below.filter(node => node.func && node.selfPlace);
  const queue = [[tree.root, leaves.map(node => ({at: node, weight: node.self}))]];
  let stepsLeft = 600000;
  for (const [parent, walks] of queue) {
    if (stepsLeft < 0) break;
    stepsLeft -= walks.length;
    for (const group of groupByFrame(walks)) {
      const {func, isInlined} = group[0].at, weightOf = some => sumOf(some.map(walk => walk.weight), tree.zero);
      const place = hottestPlace(group, at => parent.depth ? at.place : at.selfPlace);
      const node = tree.add(parent, func, isInlined, weightOf(group), place);
      for (const walk of group) walk.at = walk.at.parent;
      node.self = weightOf(group.filter(walk => !walk.at.func));
      queue.push([node, group.filter(walk => walk.at.func)]);
    }
  }
  return tree.finish();
}
