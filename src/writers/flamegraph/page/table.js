// The table of functions, over the whole profile. A search narrows it.
"use strict";
/* exported showTable */
/* global element, profile, isDifference, state, found, make, shortName, shareOf, changeOf, percent, points, placeText,
   baseName, counted, change, showFunction */

const PAGE_OF_ROWS = 100;

function columnsFor(field, title) {
  const share = (key, heading, side) => ({key, heading, value: func => shareOf(func[field], side), text: percent});
  if (!isDifference) {
    const weight = {key: field, heading: title, value: func => func[field][0], text: n => n.toLocaleString("en")};
    return [weight, share(`${field}-share`, `${title} %`, 0)];
  }
  return [share(`${field}-base`, `${title}, base`, 0), share(`${field}-new`, `${title}, new`, 1),
    {key: field, heading: `${title}, change`, value: func => changeOf(func[field]), text: points}];
}

const FIGURE_COLUMNS = [...columnsFor("self", "Self"), ...columnsFor("total", "Total")];
const NAME_COLUMN = {key: "name", heading: "Function"};

// The largest first, also of changes in either direction.
function comparer(column) {
  if (column === NAME_COLUMN) return (a, b) => (shortName(a) > shortName(b)) - (shortName(a) < shortName(b));
  return (a, b) => Math.abs(column.value(b)) - Math.abs(column.value(a));
}

function headingCell(column, sorted, isReversed) {
  const cell = make("th", {scope: "col", className: column === NAME_COLUMN ? "" : "figure"});
  const sort = column === sorted && !isReversed ? `-${column.key}` : column.key, id = `sort-${column.key}`;
  function onclick() {
    change({sort});
    element(id).focus();
  }
  const order = isReversed === (column === NAME_COLUMN) ? "descending" : "ascending";
  if (column === sorted) cell.setAttribute("aria-sort", order);
  cell.append(make("button", {id, textContent: column.heading, onclick}));
  return cell;
}

function hotLines(func) {
  const self = func.self[1] || func.self[0];
  return func.lines.filter(({place}) => place.line).map(({place, weight}, i, lines) => {
    const where = place.file === lines[i - 1]?.place.file ? place.line : baseName(placeText(place));
    return `${where} (${Math.round(100 * weight / self)}%)`;
  }).join(", ");
}

function rowOf(func) {
  const row = make("tr"), name = make("td", {className: "function"});
  name.append(make("button", {textContent: shortName(func), title: func.name, onclick: () => showFunction(func)}));
  row.append(
    ...FIGURE_COLUMNS.map(({value, text}) => make("td", {className: "figure", textContent: text(value(func))})),
    name, make("td", {textContent: hotLines(func), title: func.file}),
    make("td", {className: "plain", textContent: baseName(func.module), title: func.module}));
  return row;
}

function showTable(rowCount = PAGE_OF_ROWS) {
  const columns = [...FIGURE_COLUMNS, NAME_COLUMN], isReversed = state.sort.startsWith("-");
  const withKey = key => columns.find(column => column.key === key);
  const sorted = withKey(state.sort.replace(/^-/, "")) ?? withKey("self");
  const functions = [...found.functions ?? profile.functions].sort(comparer(sorted));
  if (isReversed) functions.reverse();
  element("headings").replaceChildren(...columns.map(column => headingCell(column, sorted, isReversed)),
    make("th", {scope: "col", textContent: "Hottest lines, of its self"}),
    make("th", {scope: "col", className: "plain", textContent: "Module"}));
  element("rows").replaceChildren(...functions.slice(0, rowCount).map(rowOf));
  Object.assign(element("show-more"), {hidden: functions.length <= rowCount, onclick: () => showTable(2 * rowCount),
    textContent: `Show more of the ${counted(functions.length, "functions")}`});
  element("unlisted").textContent = profile.unlisted ?
    `${counted(profile.unlisted, "functions")} with the smallest totals did not fit in this page.` : "";
}
