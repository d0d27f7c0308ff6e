// A file of chats: uploading it, choosing how it is read, following its scoring, and downloading.

import {$, ask, count, latest, make, pause, request, say, shown} from "./common.js";
import {leaveFile} from "./editor.js";
import {refreshList, resetList, startList} from "./list.js";

const ROLES = {dialogue: "Dialogue's id", speaker: "Speaker", text: "Text", response: "Reply, if in the same row", order: "Order or time"};
const NO_CHOICE = {columns: {}, format: null, speaker: null};

const nextWatch = latest();
// `earlier` is the log that was open before, which is kept until the new one has scores: a wrong file must not cost it.
let contents, log, earlier, uploading;

const tell = (own, action) => own?.token && request(`logs/${own.token}/${action}`, {}).catch(() => {});

function keepEarlier(own) {
  earlier = own;
  say("return", own && `Back to ${own.name}`);
}

function reopen(own) {
  log = own;
  sessionStorage.setItem("log", JSON.stringify(log));
  clear();
  showChoices();
  $("reading").open = false;
  watch();
}

const minScore = () => Math.min(1, Math.max(0, Number($("min-score").value)));

function fail(message) {
  say("log-error", message);
  $("log-error").scrollIntoView({block: "nearest"});
}

function showChoices() {
  const names = log.offered.columns;
  $("columns").replaceChildren(...(names.length ? Object.entries(ROLES) : []).map(([role, title]) => {
    const select = make("select", {name: role}, new Option("(automatic)"), new Option("(none)"), ...names.map(name => new Option(name)));
    if (role in log.reading.columns) select.selectedIndex = 2 + names.indexOf(log.reading.columns[role]);
    return make("label", {}, title, select);
  }));
  $("format").value = log.reading.format ?? "";
  $("speaker").value = log.reading.speaker ?? "";
  $("reading").hidden = false;
  say("log-name", log.name);
}

function chosen() {
  const picked = [...$("columns").querySelectorAll("select")].filter(select => select.selectedIndex);
  const columns = Object.fromEntries(picked.map(select => [select.name, log.offered.columns[select.selectedIndex - 2] ?? ""]));
  return {columns, format: $("format").value || null, speaker: $("speaker").value.trim() || null};
}

function showBar(text, share, canStop) {
  $("progress").hidden = !text;
  $("state").textContent = text;
  if (share === null) $("bar").removeAttribute("value");
  else $("bar").value = share;
  $("stop").hidden = !canStop;
  $("resume").hidden = canStop;
}

function showProgress(now) {
  const isBusy = ["reading", "scoring"].includes(now.state), part = `${count(now.scored)} of ${count(now.total)} dialogues`;
  const texts = {reading: `Reading: ${count(now.total)} dialogues`, scoring: `Scoring: ${part}`, stopped: `Stopped at ${part}`};
  showBar(texts[now.state] ?? "", now.state === "reading" ? null : now.scored / Math.max(1, now.total), isBusy);
  $("results").hidden = !now.scored || now.state === "failed";
  if (now.scored && earlier) {
    tell(earlier, "close");
    keepEarlier(null);
  }
  const figures = now.judged ? ` Their mean is ${shown(now.mean)}, and ${count(now.faulty)} have a fault.` : "";
  $("figures").textContent = `${count(now.judged)} of ${count(now.scored)} dialogues have a score.${figures}`;
  $("read-as").textContent = `Read as the format “${now.format}”. ${now.skipped}`;
  for (const button of document.querySelectorAll("[data-download]")) {
    button.disabled = isBusy || (button.dataset.download === "scored" && now.state !== "done");
    if (button.dataset.download === "kept") button.textContent = `Download the ${count(now.kept)} kept`;
  }
  if (now.state === "failed") {
    $("reading").open = true;
    if (log.offered.is_text && !log.reading.format) $("format").value = "lines";
    fail(now.error);
  }
  return isBusy;
}

async function watch() {
  const wanted = nextWatch();
  try {
    for (let listed = -1; ; await pause(400)) {
      const now = await ask(`logs/${log.token}?min_score=${minScore()}`, undefined, wanted);
      if (!now) return;
      if (now.scored !== listed) await refreshList();
      listed = now.scored;
      if (!wanted() || !showProgress(now)) return;
    }
  } catch (error) {
    showBar("", 0, false);
    fail(error.message);
  }
}

function clear() {
  say("log-error");
  $("results").hidden = true;
  resetList(log);
  leaveFile();
}

async function read(reading) {
  const wanted = nextWatch();
  log.reading = reading;
  clear();
  showBar("Reading", null, true);
  try {
    const offered = await ask(`logs/${log.token}/read`, reading, wanted);
    if (!offered) return;
    log.offered = offered;
    sessionStorage.setItem("log", JSON.stringify(log));
    $("reading").open = false;
    showChoices();
    await watch();
  } catch (error) {
    showBar("", 0, false);
    fail(error.message);
  }
}

function upload(file) {
  if (!file) return;
  uploading?.abort();
  nextWatch();
  tell(log, $("results").hidden ? "close" : "stop");
  if (!$("results").hidden) keepEarlier(log);
  log = null;
  sessionStorage.removeItem("log");
  clear();
  showBar("", 0, false);
  $("reading").hidden = $("log-name").hidden = true;
  if (file.size > contents.max_bytes) {
    return fail(`${file.name} is over the page's limit of ${count(contents.max_bytes)} bytes. \`hf-ssn score\` takes any size.`);
  }
  const own = uploading = new XMLHttpRequest();
  const ended = message => {
    uploading = null;
    showBar("", 0, false);
    if (message) fail(message);
  };
  own.responseType = "json";
  own.upload.onprogress = event => showBar(`Uploading ${file.name}`, event.loaded / event.total, true);
  own.onabort = () => ended();
  own.onerror = () => ended(`${file.name} did not arrive. Is it a file and not a folder, and is \`hf-ssn ui\` still running?`);
  own.onload = () => {
    if (own.status !== 200) return ended(own.response?.error ?? `${file.name} was refused with status ${own.status}.`);
    ended();
    log = {token: own.response.token, name: file.name};
    read(NO_CHOICE);
  };
  own.open("POST", `api/logs?${new URLSearchParams({name: file.name})}`);
  own.send(file);
}

async function download(button) {
  button.disabled = true;
  try {
    const response = await request(`logs/${log.token}/download/${button.dataset.download}?min_score=${minScore()}`);
    const link = make("a", {href: URL.createObjectURL(await response.blob())});
    link.download = `${log.name.split(".")[0]}-${response.headers.get("Content-Disposition").match(/filename="(.*)"/)[1]}`;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    say("log-error");
  } catch (error) {
    fail(error.message);
  }
  button.disabled = false;
}

export function startLog(given) {
  contents = given;
  startList();
  const titles = {lines: "lines: an utterance on each"};
  $("format").append(new Option("(automatic)", ""), ...contents.formats.map(name => new Option(titles[name] ?? name, name)));
  $("file").onchange = () => {
    upload($("file").files[0]);
    $("file").value = "";
  };
  for (const kind of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(kind, event => {
      if ($("coherence").hidden || !event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dragging", kind === "dragover");
      if (kind !== "drop") return;
      if (event.dataTransfer.files.length > 1) fail("Drop one file at a time, or a zip of several.");
      else upload(event.dataTransfer.files[0]);
    });
  }
  $("choices").onsubmit = event => {
    event.preventDefault();
    read(chosen());
  };
  const send = action => ask(`logs/${log.token}/${action}`, {}).then(watch, error => fail(error.message));
  $("stop").onclick = () => uploading ? uploading.abort() : send("stop");
  $("return").onclick = () => {
    uploading?.abort();
    tell(log, "close");
    reopen(earlier);
    keepEarlier(null);
  };
  $("resume").onclick = () => send("resume");
  $("min-score").oninput = watch;
  for (const button of document.querySelectorAll("[data-download]")) button.onclick = () => download(button);
  const last = JSON.parse(sessionStorage.getItem("log"));
  if (last) request(`logs/${last.token}`).then(() => reopen(last), () => {});
}
