// Finds the functions that match the search, and what they weigh.
"use strict";
/* exported found, findFunctions, matchesIn, matchedText */
/* global profile, isDifference, shortName, figure, percent, shareOf */

const PATTERN_SECONDS = 2;
// `functions` is a set, or null without a search.
const found = {functions: null, problem: "", byTree: new WeakMap()};
let stopPattern = null;

// The body of a worker. A pattern can take for ever, and only a worker can be stopped.
function answerPatterns() {
  self.onmessage = ({data: {pattern, names}}) => self.postMessage(names.map(forms => forms.some(n => pattern.test(n))));
}
const workerAddress = URL.createObjectURL(new Blob([`(${answerPatterns})()`], {type: "text/javascript"}));

function testPattern(source, names, done) {
  let pattern;
  try {
    pattern = new RegExp(source, "i");
  } catch (error) {
    done(null, `Invalid pattern: ${error.message.split(": ").at(-1)}`);
    return;
  }
  const worker = new Worker(workerAddress);
  const timer = setTimeout(() => done(null, "This pattern takes too long"), 1000 * PATTERN_SECONDS);
  stopPattern = () => {
    clearTimeout(timer);
    worker.onmessage = null;
    worker.terminate();
  };
  worker.onmessage = ({data}) => done(data);
  worker.postMessage({pattern, names});
}

// Looks in each name, and in its short form. Calls `whenFound` unless another search starts first.
function findFunctions(query, isPattern, whenFound) {
  function done(verdicts, problem = "") {
    stopPattern?.();
    const functions = verdicts && new Set(profile.functions.filter(func => verdicts[func.id]));
    Object.assign(found, {functions, problem, byTree: new WeakMap()});
    whenFound();
  }
  stopPattern?.();
  if (!query) return done(null);
  const names = profile.functions.map(func => [func.name, shortName(func)]), text = query.toLowerCase();
  if (isPattern) return testPattern(query, names, done);
  return done(names.map(forms => forms.some(name => name.toLowerCase().includes(text))));
}

// `outermost` has the matches that are under no other, the heaviest first. `leadsTo` marks each match and its callers.
function matchesIn(tree) {
  if (found.byTree.has(tree)) return found.byTree.get(tree);
  const covered = new Uint8Array(tree.nodes.length), leadsTo = covered.slice();
  const outermost = [], unseen = [...tree.zero];
  for (const node of tree.nodes) {
    const isMatch = found.functions.has(node.func), isUnder = node.parent && covered[node.parent.id];
    covered[node.id] = isMatch || isUnder;
    if (isMatch && !isUnder) outermost.push(node);
    if (node.parent && !node.func && !isUnder) node.total.forEach((weight, side) => { unseen[side] += weight; });
    for (let at = node; isMatch && at && !leadsTo[at.id]; at = at.parent) leadsTo[at.id] = 1;
  }
  const importance = node => shareOf(node.total, 0) + (isDifference ? shareOf(node.total, 1) : 0);
  outermost.sort((a, b) => importance(b) - importance(a));
  found.byTree.set(tree, {outermost, leadsTo, unseen});
  return found.byTree.get(tree);
}

// A sample counts once, however many of its frames match. A folded box may hold matches too, so the weight is known
// only between bounds. They meet if nothing is folded, or if one function matches.
function matchedBounds(side) {
  const sum = (items, field) => items.reduce((weight, item) => weight + item[field][side], 0);
  const functions = [...found.functions];
  let least = functions.reduce((most, func) => Math.max(most, func.total[side]), sum(functions, "self"));
  const underMatch = functions.filter(func => found.functions.has(profile.functions[func.mainCaller]));
  let most = sum(functions, "total") - sum(underMatch, "fromMainCaller");
  for (const {outermost, unseen} of [profile.callees, profile.callers].map(matchesIn)) {
    least = Math.max(least, sum(outermost, "total"));
    most = Math.min(most, sum(outermost, "total") + unseen[side]);
  }
  return [least, most];
}

function matchedText() {
  if (!found.functions) return found.problem;
  const bounds = profile.sides.map((_, side) => matchedBounds(side));
  const [least, most] = [0, 1].map(end => bounds.map(pair => pair[end]));
  const scope = profile.unlisted ? " in the listed functions" : "";
  if (least.every((weight, side) => weight >= most[side])) return `Matched ${figure(least)}${scope}`;
  const ranges = least.map((_, side) => `${percent(shareOf(least, side))} to ${percent(shareOf(most, side))}`);
  return `Matched ${ranges.join(" → ")}${scope}, as some stacks are folded`;
}
