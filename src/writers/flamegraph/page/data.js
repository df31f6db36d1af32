// Decodes what the C files beside this folder write.
"use strict";
/* exported KERNEL, WITHOUT_MODULE, PROGRAM, profile, isDifference, element */
/* global Tree */

const KERNEL = 1, WITHOUT_MODULE = 2, PROGRAM = 4;
const SELF_ALL = 1, SELF_SOME = 2, SELF_KINDS = 3;
const element = id => document.getElementById(id);

class Reader {
  constructor(data) {
    const [digits, ...lines] = data.split("\n");
    this.digits = digits;
    this.texts = lines.map(line => line.replaceAll("\t", "<"));
    this.position = this.textsTaken = 0;
    this.sides = this.number();
  }

  number() {
    for (let number = 0, scale = 1; ; scale *= 32) {
      const digit = this.digits.charCodeAt(this.position++) - 63;
      number += (digit & 31) * scale;
      if (!(digit & 32)) return number;
    }
  }

  weights() {
    return this.sides === 1 ? [this.number()] : [this.number(), this.number()];
  }

  text() {
    return this.texts[this.textsTaken++];
  }

  path() {
    const number = this.number();
    return number ? this.texts[number - 1] : this.text();
  }

  place(func) {
    const number = this.number();
    return {line: Math.floor(number / 2), file: number % 2 ? this.path() : func.file};
  }
}

function readFunctions(reader) {
  const functions = [];
  for (let flags; (flags = reader.number());) {
    const func = {id: functions.length, flags: flags - 1, name: reader.text(), module: reader.path(),
      file: reader.path(), self: reader.weights(), total: reader.weights(),
      mainCaller: reader.number() - 1, fromMainCaller: reader.weights()};
    func.lines = Array.from({length: reader.number()}, () => ({place: reader.place(func), weight: reader.number()}));
    functions.push(func);
  }
  return functions;
}

function readTree(reader, functions, rootTotal, isInverted) {
  const tree = new Tree(rootTotal, isInverted);
  for (let distance; (distance = reader.number());) {
    const head = reader.number(), kind = head % SELF_KINDS, frame = (head - kind) / SELF_KINDS;
    const func = functions[frame >> 1], total = reader.weights(), place = reader.place(func);
    const node = tree.add(tree.nodes[tree.nodes.length - distance], func, frame % 2 === 1, total, place);
    if (kind === SELF_ALL) Object.assign(node, {self: total, selfPlace: place});
    if (kind === SELF_SOME) Object.assign(node, {self: reader.weights(), selfPlace: reader.place(func)});
  }
  return tree.finish();
}

function readProfile(data) {
  const reader = new Reader(data), seconds = reader.number(), total = reader.weights();
  const sides = total.map(() => ({name: reader.text(), event: reader.text(), unit: reader.text()}));
  const functions = readFunctions(reader), unlisted = reader.number();
  const callees = readTree(reader, functions, total, false), callers = readTree(reader, functions, total, true);
  // Tells an address that was made for this page from one for an earlier page of the same name.
  const fingerprint = `${data.length.toString(36)}-${total.map(weight => weight.toString(36)).join("-")}`;
  return {seconds, total, sides, functions, unlisted, callees, callers, fingerprint};
}

const profile = readProfile(element("data").textContent);
const isDifference = profile.sides.length === 2;
