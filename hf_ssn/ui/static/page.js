// A tab for each thing that the folder holds.

import {startChat} from "./chat.js";
import {$, ask, make} from "./common.js";
import {startCurves} from "./curves.js";
import {startEditor} from "./editor.js";
import {startLog} from "./log.js";

const contents = await ask("contents");
const tabs = [
  contents.acts && ["chat", "Chat", [startChat]],
  contents.scorer && ["coherence", "Coherence", [startEditor, startLog]],
  contents.curves.length && ["training", "Training", [startCurves]],
].filter(Boolean);

function choose(chosen) {
  tabs.forEach(([id], place) => {
    $(id).hidden = id !== chosen;
    $("tabs").children[place].ariaSelected = id === chosen;
  });
  dispatchEvent(new Event("resize"));
}

for (const [id, name, starts] of tabs) {
  $("tabs").append(make("button", {role: "tab", onclick: () => choose(id)}, name));
  for (const start of starts) start(contents);
}
$("tabs").hidden = tabs.length === 1;
choose(tabs[0][0]);
