"""The page: a tab for each thing that the folder holds."""

from pathlib import Path

import gradio as gr
import pandas as pd

from hf_ssn.modeling.errors import InputError
from hf_ssn.ui.chat import chat_tab
from hf_ssn.ui.contents import Curves, find_curves, find_models
from hf_ssn.ui.markup import CSS
from hf_ssn.ui.scores import scores_tab


def curves_tab(curves: Curves) -> None:
    def points(name: str) -> pd.DataFrame:
        return pd.DataFrame(curves[name], columns=["step", "value"])

    name = gr.Dropdown(list(curves), value=(first := next(iter(curves))), label="Metric")
    name.change(points, name, gr.LinePlot(points(first), x="step", y="value", height=420, elem_id="curve"))


def build(folder: Path) -> gr.Blocks:
    models, curves = find_models(folder), find_curves(folder)
    if not (curves or models.generator or models.scorer):
        raise InputError(f"{folder}: there is no generator, SSN or training log here. `hf-ssn demo` makes all three.")
    with gr.Blocks(title="hf-ssn", analytics_enabled=False) as page:
        if models.generator:
            with gr.Tab("Chat"):
                chat_tab(*models.generator, models)
        if models.scorer:
            with gr.Tab("Coherence"):
                scores_tab(models.scorer)
        if curves:
            with gr.Tab("Training"):
                curves_tab(curves)
    return page


def serve(page: gr.Blocks, port: int | None) -> str:
    """Start in the background, on loopback whatever Gradio's environment variables say. Returns the address."""
    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"])  # Nothing to download.
    private = {"server_name": "127.0.0.1", "share": False, "ssr_mode": False, "mcp_server": False, "run_history": False}
    look = {"theme": theme, "css": CSS, "footer_links": []}
    return page.launch(
        server_port=port, prevent_thread_lock=True, quiet=True, max_file_size="200mb", **private, **look
    )[1]
