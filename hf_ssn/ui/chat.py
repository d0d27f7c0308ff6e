"""The tab for chatting with the generator."""

from dataclasses import dataclass, field

import gradio as gr
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_ssn.modeling.encoding import encode_replies
from hf_ssn.modeling.prompts import Prompt
from hf_ssn.modeling.replying import generate_replies
from hf_ssn.training.gan.replies import Replies
from hf_ssn.training.gan.rewards.local import LocalReward
from hf_ssn.ui.contents import Models
from hf_ssn.ui.markup import ON_CLICK, block, button, escaped, tinted

EVERY_ACT, ANY_ACT = -2, -1
MAX_REWARD = 3


@dataclass
class Turn:
    """What the user said, and the replies on offer, each as text and as HTML."""

    said: str
    offers: list[tuple[str, str]]
    chosen: int = 0


@dataclass
class Chat:
    turns: list[Turn] = field(default_factory=list)

    def utterances(self) -> list[str]:
        return [text for turn in self.turns for text in (turn.said, turn.offers[turn.chosen][0])]

    def html(self) -> str:
        parts = []
        for turn in self.turns:
            parts.append(block("said own", [escaped(turn.said)]))
            if turn is not self.turns[-1] or len(turn.offers) == 1:
                parts.append(block("said", [turn.offers[turn.chosen][1]]))
                continue
            offers = (
                button(shown, place, f'aria-pressed="{str(place == turn.chosen).lower()}"')
                for place, (_, shown) in enumerate(turn.offers)
            )
            parts.append(block("choices", offers))
        return "".join(parts)


def rewards_tokens(models: Models) -> bool:
    """AEL's discriminator, which reads the reply alone, never trains its per-token head."""
    return models.discriminator is not None and models.discriminator[0].config.reads_context


@torch.no_grad()
def rewarded_tokens(models: Models, prompt: Prompt, reply: str) -> list[tuple[str, float]]:
    """The reply cut into the discriminator's tokens, each with its local reward. The end token's text is the rest."""
    assert models.generator and models.discriminator
    model, tokenizer = models.discriminator
    ids, mask = (part.to(model.device) for part in encode_replies(tokenizer, model.config, [reply]))
    replies = Replies([prompt], ids, mask.bool(), tokenizer, models.generator[0], torch.empty(0))
    rewards = LocalReward(model, tokenizer).per_token(replies)[0].tolist()
    spans = tokenizer(reply, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
    ends = [*(end for _, end in spans[: len(rewards) - 1]), len(reply)]
    return [(reply[start:end], reward) for start, end, reward in zip([0, *ends], ends, rewards, strict=False)]


def offer(models: Models, prompt: Prompt, reply: str) -> str:
    label, shown = prompt.act or "any act", escaped(reply)
    if models.scorer and (score := models.scorer.score_replies([[*prompt.context, reply]])[0]) is not None:
        label += f" · coherence {score:.2f}"
    if rewards_tokens(models):
        tokens = rewarded_tokens(models, prompt, reply)
        shown = "".join(tinted(text, reward / MAX_REWARD, f"reward {reward:.2f}") for text, reward in tokens)
    return f"<small>{escaped(label)}</small><div>{shown}</div>"


def chat_tab(generator: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, models: Models) -> None:
    acts = generator.config.acts

    def send(chat: Chat, text: str, act: int, sample: bool) -> tuple[str, str]:
        if text.strip():
            asked = acts if act == EVERY_ACT else [None if act == ANY_ACT else acts[act]]
            prompts = [Prompt.parse({"context": [*chat.utterances(), text], "act": name}) for name in asked]
            replies = generate_replies(generator, tokenizer, prompts, do_sample=sample)
            offers = [(reply, offer(models, prompt, reply)) for prompt, reply in zip(prompts, replies, strict=True)]
            chat.turns.append(Turn(text, offers))
        return chat.html(), ""

    def choose(chat: Chat, click: gr.EventData) -> str:
        if chat.turns and click.place in range(len(chat.turns[-1].offers)):
            chat.turns[-1].chosen = click.place
        return chat.html()

    chat, shown = gr.State(Chat()), gr.HTML(js_on_load=ON_CLICK, elem_id="chat")
    text = gr.Textbox(
        label="Message", placeholder="Type, and press Enter", submit_btn=True, autofocus=True, max_lines=1
    )
    with gr.Row(equal_height=True):
        options = [("every act", EVERY_ACT), ("any act", ANY_ACT), *((act, place) for place, act in enumerate(acts))]
        act = gr.Radio(options, value=EVERY_ACT if acts else ANY_ACT, label="Act", visible=bool(acts), scale=4)
        sample, again = gr.Checkbox(label="Sample"), gr.Button("Start again")
    if rewards_tokens(models):
        gr.Markdown("A token is red for a reward of 0, and green for 3: point at it for the figure.")
    if acts:
        gr.Markdown("Click the reply that the chat should go on from.")
    text.submit(send, [chat, text, act, sample], [shown, text])
    shown.click(choose, chat, shown)
    again.click(lambda: (Chat(), ""), None, [chat, shown])
