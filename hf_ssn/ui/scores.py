"""The tab for scoring a dialogue and reordering its turns."""

import random
from itertools import islice
from pathlib import Path

import gradio as gr

from hf_ssn.data_scripts.detection.matching import UnknownFormat
from hf_ssn.data_scripts.io.files import files_in
from hf_ssn.data_scripts.loading import find_builder
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.scorer import Scorer
from hf_ssn.modeling.verdicts import FOREIGN
from hf_ssn.ui.markup import ON_CLICK, block, button, escaped, tinted

MAX_TURNS = 200
BLANK_TURN = "\u200b"  # It shows as nothing and scores as a blank reply, where an empty line would be no turn.


def turns_in(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def scored(scorer: Scorer, text: str) -> str:
    if len(turns := turns_in(text)) > MAX_TURNS:
        return f"This page takes up to {MAX_TURNS} turns, and there are {len(turns):,}. Use <code>hf-ssn score</code>."
    found = scorer.diagnose(turns)
    if FOREIGN.items() <= found.items():
        return "This scorer judges English alone."
    if (total := found["score"]) is None:
        return f"This model scores dialogues of {scorer.model.min_context + 1} turns or more."
    rows = [f"<h3>Coherence {total:.2f}</h3>"]
    for place, (turn, verdict) in enumerate(zip(turns, found["turns"], strict=True)):
        score, fault = verdict["score"], f" <mark>{escaped(verdict['fault'])}</mark>" if verdict["fault"] else ""
        up = button("▲", place - 1, 'aria-label="Move up"', disabled=place == 0)
        down = button("▼", place, 'aria-label="Move down"', disabled=place == len(turns) - 1)
        figure = "<span>–</span>" if score is None else tinted(f"{score:.2f}", score, "coherence")
        rows.append(block("turn", [up, down, figure, f"<span>{escaped(turn)}{fault}</span>"]))
    return "".join(rows)


def uploaded(path: Path, number: int) -> str:
    """One dialogue of a file, with an utterance on each line. Text in no known format is taken to be so already."""
    try:
        builder = find_builder(path)
    except UnknownFormat:
        if path.suffix.lower() != ".txt":
            raise
        return "\n".join(islice((line for _, line in files_in(path)[0].filled_lines()), MAX_TURNS + 1))
    if (dialogue := next(islice(builder.stream(), number - 1, None), None)) is None:
        raise InputError(f"{path}: there is no dialogue {number}.")
    return "\n".join(" ".join(utterance.split()) or BLANK_TURN for utterance in dialogue["utterances"])


def scores_tab(scorer: Scorer) -> None:
    def swap(text: str, click: gr.EventData) -> str:
        turns, pair = turns_in(text), slice(click.place, click.place + 2)
        turns[pair] = turns[pair][::-1]
        return "\n".join(turns)

    def read(name: str | None, number: int | None) -> tuple[object, str]:
        if name is None:
            return gr.skip(), ""
        try:
            return uploaded(Path(name), max(1, number or 1)), ""
        except InputError as error:
            return gr.skip(), f'<p role="alert">{escaped(str(error).replace(name, Path(name).name))}</p>'

    with gr.Row():
        with gr.Column(scale=2):
            text = gr.Textbox(label="Dialogue", placeholder="An utterance on each line", lines=9)
            shuffle = gr.Button("Shuffle")
            file = gr.File(label="Or a file", height=130)
            number = gr.Number(1, label="Which of its dialogues", precision=0)
            problem = gr.HTML()
        with gr.Column(scale=3):
            shown = gr.HTML(js_on_load=ON_CLICK, elem_id="scores")
    text.change(lambda value: scored(scorer, value), text, shown, show_progress="hidden")
    shown.click(swap, text, text)
    shuffle.click(lambda value: "\n".join(random.sample(turns := turns_in(value), len(turns))), text, text)
    gr.on([file.change, number.change], read, [file, number], [text, problem])
