// The open dialogue, which is scored as it is edited. Edits stay in the browser, and survive opening another, and a reload.

import {$, ask, count, latest, make, pause, say, shown} from "./common.js";

const EXAMPLE = [
  "My card was charged twice.",
  "Sorry about that! Could you give me your order number?",
  "It's 48213. Can you refund one of the charges?",
  "Sorry about that! Could you give me your order number?",
].map((text, turn) => ({speaker: turn % 2 ? "assistant" : "user", text}));
const OWN = {key: "own", title: "Your own dialogue", about: "Edit any turn, and watch the scores.", original: EXAMPLE};

const nextScoring = latest();
const drafts = new Map(JSON.parse(sessionStorage.getItem("drafts")));
const saveDrafts = () => sessionStorage.setItem("drafts", JSON.stringify([...drafts]));
let contents, open, turns;

const copy = original => original.map(({speaker, text}) => ({speaker, text}));
const rows = () => [...$("turns").children];

function verdictOn(turn, place, isWeakest) {
  if (turn.score === null) {
    const why = turn.is_foreign ? "not in English" : place ? "too little before it" : "the first turn answers nothing";
    return [`no score: ${why}`];
  }
  const fault = turn.fault && make("span", {className: turn.counts ? "fault" : "", title: contents.faults[turn.fault]}, turn.fault);
  const notes = [turn.counts ? turn.fault && contents.faults[turn.fault] : "does not count", turn.pushback && "pushback", isWeakest && "the weakest"];
  return [make("b", {className: "score"}, shown(turn.score)), " ", fault || "", " ", notes.filter(Boolean).join("; ")];
}

function showVerdicts(found, scored) {
  const places = new Map(scored.map((turn, place) => [turn, place]));
  rows().forEach((row, number) => {
    const place = places.get(turns[number]), turn = found.turns[place];
    row.querySelector(".verdict").replaceChildren(...(turn ? verdictOn(turn, place, place === found.weakest) : ["no score: empty"]));
    row.classList.toggle("weak", Boolean(turn?.fault && turn.counts));
    row.classList.toggle("weakest", place === found.weakest);
  });
  const why = found.is_foreign ? "not in English" : `it takes two speakers and ${contents.scorer.turns} turns`;
  $("total").textContent = found.score === null ? `No score: ${why}` : `Coherence ${shown(found.score)}`;
  $("editor").classList.remove("stale");
}

async function score(delay) {
  const wanted = nextScoring(), scored = turns.filter(turn => !turn.isNew);
  $("editor").classList.add("stale");
  await pause(delay);
  try {
    const found = await ask("diagnose", {turns: copy(scored), speaker: open.speaker}, wanted);
    if (!found) return;
    say("editor-error");
    showVerdicts(found, scored);
  } catch (error) {
    say("editor-error", error.message);
  }
}

function edited(delay = 0) {
  drafts.set(open.key, turns);
  $("restore").disabled = false;
  score(delay);
  saveDrafts();
}

function fit(boxes) {
  for (const box of boxes) box.style.height = "0";
  const heights = boxes.map(box => box.scrollHeight + 2);
  boxes.forEach((box, place) => box.style.height = `${heights[place]}px`);
}

function move(turn, step, name) {
  const from = turns.indexOf(turn), to = from + step;
  if (!turns[to]) return;
  [turns[from], turns[to]] = [turns[to], turn];
  render();
  rows()[to].querySelector(`[aria-label="${name}"]`).focus();
  edited();
}

function remove(turn) {
  const place = turns.indexOf(turn);
  turns.splice(place, 1);
  render();
  ((rows()[place] ?? rows().at(-1))?.querySelector("textarea") ?? $("add")).focus();
  edited();
}

function rowOf(turn, place) {
  const tool = (mark, name, onclick, isOff) => make("button", {ariaLabel: name, title: name, ariaDisabled: isOff, onclick}, mark);
  const speaker = make("input", {value: turn.speaker, ariaLabel: `Speaker of turn ${place + 1}`, oninput: () => {
    turn.speaker = speaker.value;
    edited(250);
  }});
  const text = make("textarea", {value: turn.text, rows: 1, ariaLabel: `Turn ${place + 1}`, oninput: () => {
    Object.assign(turn, {text: text.value, isNew: false});
    fit([text]);
    edited(250);
  }});
  const tools = make("span", {className: "tools"},
    tool("▲", "Move up", () => move(turn, -1, "Move up"), place === 0),
    tool("▼", "Move down", () => move(turn, 1, "Move down"), place === turns.length - 1),
    tool("✕", "Delete", () => remove(turn), false));
  return make("li", {className: "turn"}, make("div", {className: "who"}, speaker, make("span", {className: "verdict"}), tools), text);
}

const fitAll = () => fit([...$("turns").querySelectorAll("textarea")]);

function render() {
  const fragment = new DocumentFragment(), top = [$("editor").scrollTop, scrollY];
  turns.forEach((turn, place) => fragment.append(rowOf(turn, place)));
  $("turns").replaceChildren(fragment);
  fitAll();
  $("editor").scrollTop = top[0];
  scrollTo({top: top[1]});
}

function show(dialogue) {
  open = dialogue;
  turns = drafts.get(open.key) ?? copy(open.original);
  $("title").textContent = open.title;
  $("about").textContent = open.about;
  $("own").hidden = $("back").hidden = open === OWN;
  $("restore").disabled = !drafts.has(open.key);
  say("editor-error");
  render();
  if (drafts.has(open.key) || !open.found) return score(0);
  nextScoring();
  showVerdicts(open.found, turns);
}

export function openDialogue(key, found, speaker) {
  const about = `${found.place}. ${count(found.length)} turns. Edits are for trying things: they change neither the list nor a download.`;
  show({key, title: `Dialogue ${found.id}`, about, original: found.turns, found, speaker});
  $("title").focus();
  const weakest = rows()[found.weakest];
  if (weakest?.getBoundingClientRect().bottom > innerHeight) weakest.scrollIntoView({block: "center"});
}

// A file's dialogue must not stay beside another file's list or error, unless it has the user's edits.
export function leaveFile() {
  if (open !== OWN && !drafts.has(open.key)) show(OWN);
}

function add() {
  const other = turns.findLast(turn => turn.speaker !== turns.at(-1).speaker)?.speaker;
  turns.push({speaker: other ?? (turns.at(-1)?.speaker === "user" ? "assistant" : "user"), text: "", isNew: true});
  render();
  rows().at(-1).querySelector("textarea").focus();
  edited();
}

function shuffle() {
  const texts = turns.map(({text, isNew}) => [Math.random(), {text, isNew}]).sort((one, other) => one[0] - other[0]);
  turns = turns.map(({speaker}, place) => ({speaker, ...texts[place][1]}));
  render();
  edited();
}

function restore() {
  drafts.delete(open.key);
  saveDrafts();
  show(open);
}

async function paste() {
  try {
    const pasted = await ask("paste", {text: $("pasted").value});
    OWN.original = drafts.get(OWN.key) ?? OWN.original; // So that undoing brings back what was typed.
    drafts.set(OWN.key, pasted);
    show(OWN);
    edited();
  } catch (error) {
    say("editor-error", error.message);
    $("editor-error").scrollIntoView({block: "nearest"});
  }
}

export function startEditor(given) {
  contents = given;
  $("pasted").value = sessionStorage.getItem("pasted") ?? "";
  $("pasted").oninput = () => sessionStorage.setItem("pasted", $("pasted").value);
  const back = () => (document.querySelector("#rows [aria-current=true] button") ?? $("search")).focus();
  const actions = {add, shuffle, restore, back, own: () => show(OWN), "use-pasted": paste};
  for (const [id, action] of Object.entries(actions)) $(id).onclick = action;
  addEventListener("resize", fitAll);
  show(OWN);
}
