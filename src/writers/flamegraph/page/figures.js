// Weights as shares and as text.
"use strict";
/* exported counted, amount, percent, shareOf, changeOf, points, figure, placeText, baseName */
/* global profile, isDifference */

const counted = (count, plural) => `${count.toLocaleString("en")} ${count === 1 ? plural.replace(/s$/, "") : plural}`;
const amount = (weight, side) => counted(weight[side], profile.sides[side].unit);
const shareOf = (weight, side) => weight[side] / (profile.total[side] || 1);
const changeOf = weight => shareOf(weight, 1) - shareOf(weight, 0);
const percent = share => `${(100 * share).toFixed(2)}%`;
const baseName = path => path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1);
const placeText = ({file, line}) => line ? `${file}:${line}` : file;

function points(change) {
  const size = Math.abs(100 * change).toFixed(2);
  return Number(size) ? (change < 0 ? "−" : "+") + size : size;
}

function figure(weight) {
  if (!isDifference) return `${amount(weight, 0)} (${percent(shareOf(weight, 0))})`;
  return `${percent(shareOf(weight, 0))} → ${percent(shareOf(weight, 1))} (${points(changeOf(weight))} points)`;
}
