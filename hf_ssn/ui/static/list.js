// The list of a log's dialogues, which the server sorts, searches and cuts into pages.

import {$, ask, count, latest, make, say, shown} from "./common.js";
import {openDialogue} from "./editor.js";

const nextPage = latest(), nextOpening = latest();
const rowsShown = new Map();
let log, view, pageRows, current;

function mark() {
  for (const [number, row] of rowsShown) row.ariaCurrent = number === current;
}

async function open(number) {
  try {
    const found = await ask(`logs/${log.token}/dialogues/${number}`, undefined, nextOpening());
    if (!found) return;
    current = number;
    mark();
    openDialogue(`${log.token} ${number} ${found.id} ${found.length}`, found, log.reading.speaker);
  } catch (error) {
    say("log-error", error.message);
  }
}

function rowOf(entry) {
  const why = entry.is_foreign ? "Not in English" : "Has no reply that can be judged";
  const weakest = entry.score === null ? [make("small", {}, why)]
    : [entry.fault ? make("span", {className: "fault"}, entry.fault) : null, " ", make("bdi", {}, entry.text)];
  return make("tr", {onclick: () => open(entry.number)},
    make("td", {}, make("button", {}, entry.id.slice(0, 80))),
    make("td", {className: "number"}, entry.score === null ? "–" : shown(entry.score)),
    make("td", {}, make("div", {}, ...weakest)),
    make("td", {className: "number"}, count(entry.length)));
}

export async function refreshList() {
  const page = await ask(`logs/${log.token}/dialogues?${new URLSearchParams(view)}`, undefined, nextPage());
  if (!page) return;
  // Rows that stay are not rebuilt, so that a click or the focus is not lost while the log is being scored.
  const rows = page.rows.map(entry => [entry.number, rowsShown.get(entry.number) ?? rowOf(entry)]);
  const staying = new Set(rows.map(([, row]) => row));
  for (const row of [...$("rows").children]) if (!staying.has(row)) row.remove();
  rowsShown.clear();
  rows.forEach(([number, row], place) => {
    rowsShown.set(number, row);
    if ($("rows").children[place] !== row) $("rows").insertBefore(row, $("rows").children[place] ?? null);
  });
  mark();
  pageRows = page.page_rows;
  const end = view.start + rows.length;
  $("shown").textContent = rows.length ? `${count(view.start + 1)} to ${count(end)} of ${count(page.found)}` : "None found";
  $("previous").disabled = !view.start;
  $("next").disabled = end >= page.found;
  for (const button of document.querySelectorAll("[data-sort]")) {
    button.parentNode.ariaSort = button.dataset.sort !== view.sort ? null : view.descending ? "descending" : "ascending";
  }
}

function change(changes) {
  Object.assign(view, {start: 0}, changes);
  return refreshList().catch(error => say("log-error", error.message));
}

export function resetList(given) {
  nextPage();
  nextOpening();
  [log, view, current] = [given, {sort: "score", descending: false, search: "", start: 0}, null];
  rowsShown.clear();
  $("rows").replaceChildren();
  $("search").value = "";
}

export function startList() {
  const turnTo = start => change({start}).then(() => $("search").scrollIntoView({block: "nearest"}));
  let typing;
  $("search").oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => change({search: $("search").value}), 200);
  };
  $("previous").onclick = () => turnTo(Math.max(0, view.start - pageRows));
  $("next").onclick = () => turnTo(view.start + pageRows);
  for (const button of document.querySelectorAll("[data-sort]")) {
    const sort = button.dataset.sort;
    button.onclick = () => change({sort, descending: sort === view.sort && !view.descending});
  }
}
