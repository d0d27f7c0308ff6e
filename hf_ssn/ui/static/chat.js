// Chatting with the generator. With every act, the user picks the reply from which the chat goes on.

import {$, ask, latest, make, say, shown} from "./common.js";

const MAX_REWARD = 3;
const nextReply = latest();
let turns = [];

function token([text, reward]) {
  const span = make("span", {title: `reward ${reward.toFixed(2)}`}, text);
  span.style.background = `hsl(${120 * reward / MAX_REWARD} 80% 50% / .35)`;
  return span;
}

function contentsOf(offer) {
  const label = `${offer.act ?? "any act"}${offer.score === null ? "" : ` · coherence ${shown(offer.score)}`}`;
  return [make("small", {}, label), make("div", {className: "text"}, ...(offer.tokens?.map(token) ?? [offer.reply]))];
}

function repliesOf(turn) {
  if (turn !== turns.at(-1) || turn.offers.length === 1) return make("div", {className: "said"}, ...contentsOf(turn.offers[turn.chosen]));
  const buttons = turn.offers.map((offer, place) => make("button", {ariaPressed: place === turn.chosen, onclick: () => {
    turn.chosen = place;
    buttons.forEach((button, own) => button.ariaPressed = own === place);
  }}, ...contentsOf(offer)));
  return make("div", {className: "offers"}, ...buttons);
}

function render() {
  $("said").replaceChildren(...turns.flatMap(turn => [make("div", {className: "said own text"}, turn.said), repliesOf(turn)]));
}

export function startChat({acts}) {
  const choices = [...(acts.length ? [["every act", acts]] : []), ["any act", [null]], ...acts.map(act => [act, [act]])];
  $("act").append(...choices.map(([name]) => new Option(name)));
  $("acts").hidden = !acts.length;
  $("say").onsubmit = async event => {
    event.preventDefault();
    const said = $("message").value;
    if (!said.trim()) return;
    const context = [...turns.flatMap(turn => [turn.said, turn.offers[turn.chosen].reply]), said];
    try {
      const offers = await ask("reply", {context, acts: choices[$("act").selectedIndex][1], sample: $("sample").checked}, nextReply());
      if (!offers) return;
      turns.push({said, offers, chosen: 0});
      if ($("message").value === said) $("message").value = "";
      const help = [
        offers.length > 1 && "Click the reply that the chat should go on from.",
        offers[0].score !== null && "Coherence runs from 0 to 1.",
        offers[0].tokens && `A token is red for a reward of 0, and green for ${MAX_REWARD}: point at it for the figure.`,
      ];
      $("chat-help").textContent = help.filter(Boolean).join(" ");
      say("chat-error");
      render();
      $("say").scrollIntoView({block: "nearest"});
    } catch (error) {
      say("chat-error", error.message);
    }
  };
  $("again").onclick = () => {
    nextReply();
    turns = [];
    render();
  };
}
