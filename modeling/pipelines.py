"""The `dialogue-coherence`, `dialogue-reply` and `dialogue-act` pipelines."""

import reprlib
from collections.abc import Mapping
from os import PathLike
from typing import Any, ClassVar

from transformers import Pipeline, PreTrainedModel

from .encoding import act_id
from .errors import InputError
from .loading import load_model
from .messages import checked_text, without_reasoning
from .modeling_ssn import SSNModel
from .modeling_tagger import ActTagger, Turn, act_probabilities
from .prompts import Prompt
from .replying import GENERATORS, generate_replies
from .reranking import RERANKERS, Reranker
from .scorer import Scorer


class DialoguePipeline(Pipeline):
    """Takes a dictionary or a list of them. Text is encoded in `_forward`, where a batch can share the work."""

    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_video_processor = _load_feature_extractor = False

    model_classes: ClassVar[tuple[type[PreTrainedModel], ...]]
    required_keys: ClassVar[tuple[str, ...]]
    optional_keys: ClassVar[tuple[str, ...]]

    def __init__(self, model: PreTrainedModel, *args: Any, batch_size: int = 32, **kwargs: Any) -> None:
        if not isinstance(model, self.model_classes):
            raise InputError(
                f"This pipeline needs an {self.model_classes[0].__name__}, but {model.name_or_path or 'the model'} "
                f"holds a model of class {type(model).__name__}."
            )
        super().__init__(model.eval(), *args, batch_size=batch_size, **kwargs)

    def __call__(self, inputs: Any, **kwargs: Any) -> Any:
        return [] if isinstance(inputs, list) and not inputs else super().__call__(inputs, **kwargs)

    def _check_keys(self, record: Any) -> None:
        keys = set(record) if isinstance(record, Mapping) else set()
        if not set(self.required_keys) <= keys <= {*self.required_keys, *self.optional_keys}:
            raise InputError(
                f"Expected a dictionary with {' and '.join(self.required_keys)}, and optionally "
                f"{', '.join(self.optional_keys)}, but got "
                + (f"the keys {', '.join(map(str, record))}." if keys else f"{reprlib.repr(record)}.")
            )

    def _prompt(self, record: Any, act: str | None) -> Prompt:
        """`act` is the call's option, which stands for any record that names none."""
        self._check_keys(record)
        return Prompt.parse(record if record.get("act") is not None else {**record, "act": act})

    def _forward(self, model_inputs: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        items = model_inputs["item"]  # The base class collates a batch to a list, and leaves a single input bare.
        if isinstance(items, list):
            return {"result": self._run_batch(items, **kwargs)}
        return {"result": self._run_batch([items], **kwargs)[0]}

    def _run_batch(self, items: list[Any], **kwargs: Any) -> list[Any]:
        raise NotImplementedError

    def postprocess(self, model_outputs: dict[str, Any]) -> Any:
        return model_outputs["result"]


class CoherencePipeline(DialoguePipeline):
    """`{"context": [...], "reply": "..."}` to `{"score": ...}`, from 0 to 1, where higher is more coherent.

    With a list of `"candidates"` in place of the reply, the result is a list of `{"reply", "score", "index"}`, best
    first. A reply that cannot be judged has the score None. The option `part` chooses one of the scorer's parts.
    """

    model_classes = (SSNModel,)
    required_keys = ("context",)
    # The last three are unused, but allowed so that one record serves both pipelines.
    optional_keys = ("reply", "candidates", "speakers", "act", "meta")

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        if unknown := kwargs.keys() - {"part"}:
            raise InputError(f"The dialogue-coherence pipeline has no option {', '.join(unknown)}.")
        return {}, kwargs, {}

    def preprocess(self, record: Any) -> dict[str, Any]:
        self._check_keys(record)
        ranking = "candidates" in record
        replies = record["candidates"] if ranking else [record.get("reply")]
        if ranking == ("reply" in record) or not isinstance(replies, list | tuple):
            raise InputError('Expected a context, and either a "reply" or a list of "candidates".')
        texts = [checked_text(reply, "A candidate" if ranking else '"reply"') for reply in replies]
        return {"item": (Prompt.parse(record).context, texts, ranking)}

    def _run_batch(self, items: list[tuple[list[str], list[str], bool]], **kwargs: Any) -> list[Any]:
        dialogues = [[*context, without_reasoning(reply)] for context, replies, _ in items for reply in replies]
        scores = iter(Scorer(self.model, self.tokenizer).score_replies(dialogues, **kwargs))
        results: list[Any] = []
        for _, replies, ranking in items:
            rows: list[dict[str, Any]] = [
                {"reply": reply, "score": next(scores), "index": index} for index, reply in enumerate(replies)
            ]
            # Only a blank candidate has a score where the others have none, and it comes last.
            rows.sort(key=lambda row: 1.0 if row["score"] is None else row["score"], reverse=True)
            results.append(rows if ranking else {"score": rows[0]["score"]})
        return results


class ReplyPipeline(DialoguePipeline):
    """`{"context": [...], "act": "..."}` to `{"reply": "...", "act": "..."}`. Other options go to `generate()`.

    With `num_return_sequences` above 1, each input gives a list of that many results. With `best_of=8` and
    `rerank_by=[...]`, the paths of discriminators, taggers or SSNs, it gives the best sample by act and coherence.
    """

    model_classes = GENERATORS
    required_keys = ("context",)
    optional_keys = ("act", "speakers", "meta")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.rerankers: dict[str | PathLike[str], Reranker] = {}
        super().__init__(*args, **kwargs)

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        if paths := kwargs.get("rerank_by"):
            kwargs["rerank_by"] = list(map(self._reranker, [paths] if isinstance(paths, str | PathLike) else paths))
        return ({"act": kwargs.pop("act")} if "act" in kwargs else {}), kwargs, {}

    def _reranker(self, path: str | PathLike[str]) -> Reranker:
        if path not in self.rerankers:
            model, tokenizer = load_model(path, *RERANKERS)
            self.rerankers[path] = model.to(self.device), tokenizer
        return self.rerankers[path]

    def preprocess(self, record: Any, act: str | None = None) -> dict[str, Any]:
        prompt, features = self._prompt(record, act), self.model.config.meta_values
        if unknown := [name for name in prompt.meta if name not in features]:
            raise InputError(f"Unknown meta feature {unknown[0]!r}. The model has: {', '.join(features) or 'none'}.")
        return {"item": prompt}

    def _run_batch(self, items: list[Prompt], **kwargs: Any) -> list[Any]:
        config = self.model.config
        replies = generate_replies(self.model, self.tokenizer, items, **kwargs)
        count = len(replies) // len(items)
        results = []
        for row, prompt in enumerate(items):
            act = None if prompt.act is None else config.acts[act_id(config, prompt.act)]
            options = [{"reply": reply, "act": act} for reply in replies[row * count : (row + 1) * count]]
            results.append(options if count > 1 else options[0])
        return results


class ActPipeline(DialoguePipeline):
    """`{"context": [...], "reply": "..."}` to the reply's likeliest `{"act": "...", "score": ...}`.

    With an `act`, the result has that act and its probability, and the `likeliest` one beside them.
    """

    model_classes = (ActTagger,)
    required_keys = ("context", "reply")
    optional_keys = ("speakers", "act", "meta")  # `meta` is allowed so that one record serves every pipeline.

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        if unknown := kwargs.keys() - {"act"}:
            raise InputError(f"The dialogue-act pipeline has no option {', '.join(unknown)}.")
        return kwargs, {}, {}

    def preprocess(self, record: Any, act: str | None = None) -> dict[str, Any]:
        return {"item": (self._prompt(record, act), checked_text(record["reply"], '"reply"'))}

    def _run_batch(self, items: list[Turn], **kwargs: Any) -> list[Any]:
        config, results = self.model.config, []
        for (prompt, _), row in zip(items, act_probabilities(self.model, self.tokenizer, items), strict=True):
            likeliest = int(row.argmax())
            label = likeliest if prompt.act is None else act_id(config, prompt.act)
            result = {"act": config.acts[label], "score": row[label].item()}
            results.append(result if prompt.act is None else result | {"likeliest": config.acts[likeliest]})
        return results
