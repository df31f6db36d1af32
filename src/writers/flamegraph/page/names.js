// Shortens a name around the function's own: first by its arguments, return type and import path, then by its scopes.
"use strict";
/* exported shortName, labelsOf */

const CLOSERS = {"<": ">", "(": ")", "[": "]", "{": "}"};
// The brackets and spaces in these belong to the name.
const LITERAL = new RegExp([
  String.raw`\boperator ?(?:\(\)|\[\]|<=>|<<=?|>>=?|->\*?|[<>]=?|(?:new|delete)(?: ?\[\])?)(?: (?=<))?`,
  String.raw`\boperator\b`,
  String.raw`\(anonymous namespace\)`, "`anonymous namespace'", "->",
].join("|"), "y");

// Splits a name into characters, literals, and outermost brackets with their content.
function piecesOf(name) {
  const pieces = [], open = [];
  for (let at = 0, start = 0; at < name.length;) {
    LITERAL.lastIndex = at;
    const token = ("o(`-".includes(name[at]) && LITERAL.exec(name)?.[0]) || name[at];
    at += token.length;
    if (token === open.at(-1)) open.pop();
    else if (Object.hasOwn(CLOSERS, token)) open.push(CLOSERS[token]);
    if (open.length && at < name.length) continue;
    pieces.push(name.slice(start, at));
    start = at;
  }
  return pieces;
}

const isBracket = piece => piece.length > 2 && piece.at(-1) === CLOSERS[piece[0]] && piece !== "(anonymous namespace)";
const emptied = piece => isBracket(piece) ? `${piece[0]}…${piece.at(-1)}` : piece;

// A bracket that opens a scope names it, as Go's (*T), Rust's <T as Trait> and C++'s {lambda()#1} do.
function collapse(piece, before) {
  if (!isBracket(piece)) return piece;
  if (before !== undefined && !/^[.: ]$/.test(before)) return emptied(piece);
  return piece[0] + piecesOf(piece.slice(1, -1)).map(emptied).join("") + piece.at(-1);
}

// A return type ends at the last space before the parameters. An operator's name may hold spaces of its own.
function withoutReturnType(pieces) {
  const parameters = pieces.findIndex((piece, i) => /^\((…)?\)$/.test(piece) && i && pieces[i - 1] !== " ");
  if (parameters < 0) return pieces;
  const operator = pieces.findIndex(piece => piece.startsWith("operator"));
  return pieces.slice(pieces.slice(0, operator < 0 ? parameters : operator).lastIndexOf(" ") + 1);
}

function scopesOf(name) {
  const whole = piecesOf(name.replace(/^(?:[\w.~-]+\/)+(?=[\w%-]+\.)/, ""));
  const pieces = withoutReturnType(whole.map((piece, i) => collapse(piece, whole[i - 1])));
  const separator = pieces.includes(":") ? ":" : ".", scopes = [""];
  pieces.forEach((piece, i) => {
    scopes[scopes.length - 1] += piece;
    if (piece === separator && i + 1 < pieces.length && pieces[i + 1] !== separator) scopes.push("");
  });
  return scopes;
}

// These say nothing without the scope before them: closures, and the copies that a compiler makes.
const UNNAMED = new RegExp(String.raw`^(?:(?:func|gowrap|deferwrap)?\d|\{|<lambda|\$_|operator ?\(\)|h[\da-f]{16}$|` +
  String.raw`(?:cold|part|isra|constprop|llvm|lto_priv|abi0|exe|dll)\b)`);

// Ever shorter forms of a function's name. The last is its own.
function labelsOf(func) {
  if (func.labels) return func.labels;
  const scopes = scopesOf(func.name), own = Math.max(0, scopes.findLastIndex(scope => !UNNAMED.test(scope)));
  const starts = new Set([0, Math.max(0, own - 2), Math.max(0, own - 1), own]);
  return func.labels = [...starts].map(start => scopes.slice(start).join(""));
}

const shortName = func => labelsOf(func)[0];
