import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import zipfile
from pathlib import Path

from hub_server import Hub

# Before any Hugging Face import: no network but loopback, and nothing from or in the user's cache.
# The workers of pytest-xdist start from the changed environment, so the user's own settings travel within it.
OWN_SETTINGS = {name: value for name, value in os.environ.items() if name.startswith("HF_")}
OWN_SETTINGS = json.loads(os.environ.setdefault("TESTS_OWN_HF_SETTINGS", json.dumps(OWN_SETTINGS)))
OUTSIDE = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | OWN_SETTINGS
CACHE, HUB = tempfile.TemporaryDirectory(), Hub()
os.environ.update(HF_HOME=CACHE.name, HF_DATASETS_CACHE=CACHE.name, HF_HUB_OFFLINE="1", HF_ENDPOINT=HUB.url)
os.environ.update(HF_HUB_DISABLE_XET="1", HF_HUB_DISABLE_TELEMETRY="1", HF_UPDATE_DOWNLOAD_COUNTS="0")
os.environ.pop("HF_TOKEN", None)
os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = CACHE.name

import hypothesis  # noqa: E402
import pytest  # noqa: E402
import torch  # noqa: E402
import transformers  # noqa: E402

import hf_ssn  # noqa: E402
from hf_ssn.data_scripts.corpora.demo import demo_dialogues  # noqa: E402
from hf_ssn.data_scripts.loading import find_builder  # noqa: E402
from hf_ssn.data_scripts.schema import DAILYDIALOG_ACTS as ACTS  # noqa: E402
from hf_ssn.data_scripts.schema import act_names, named_acts  # noqa: E402
from hf_ssn.modeling.adapter import BACKBONE_FILES, READY  # noqa: E402
from hf_ssn.modeling.encoding import IGNORED_LABEL, encode_prompts, encode_replies  # noqa: E402
from hf_ssn.modeling.links import Head  # noqa: E402
from hf_ssn.modeling.prompts import Prompt  # noqa: E402
from hf_ssn.modeling.saving import save_model  # noqa: E402
from hf_ssn.modeling.scorer import Scorer  # noqa: E402
from hf_ssn.training.gan.policies import policy_for  # noqa: E402
from hf_ssn.training.gan.replies import Replies  # noqa: E402
from hf_ssn.training.gan.updates import DialogueGAN  # noqa: E402

hypothesis.settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

# Wide initial weights, so that an untrained model's outputs depend visibly on its inputs.
TINY = {"embedding_size": 12, "initializer_range": 0.5, "max_utterance_tokens": 24}
MODEL_FILES = ["config.json", "tokenizer*.json", "special_tokens_map.json"]
LABELS = {"acts": ACTS, "meta_values": {"domain": ["cafe", "train"], "age": ["old", "young"]}, "condition_size": 4}
SLOW = (
    "benchmarks cli/test_coherence cli/test_commands recipes/test_run training/test_processes ui/test_browser".split()
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.removeprefix("tests/").startswith(tuple(SLOW)):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def hub(monkeypatch):
    """An empty stand-in for the Hub, with the clients online and a token set."""
    HUB.repos, HUB.web, HUB.private, HUB.refusing = {}, {}, set(), False
    HUB.tags, HUB.gated, HUB.asked = {}, set(), []
    monkeypatch.setenv("HF_TOKEN", "hf_test")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("datasets.config.USE_PARQUET_EXPORT", False)  # It would ask a subdomain of the endpoint.
    threading.Thread(target=HUB.serve_forever, args=(0.01,), daemon=True).start()
    yield HUB
    HUB.shutdown()


@pytest.fixture
def write_jsonl(tmp_path):
    def write(records, name="chats.jsonl"):
        path = tmp_path / name
        path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
        return path

    return write


@pytest.fixture
def write(tmp_path):
    """Write text or bytes under a name, which may have folders. A dictionary of names becomes a zip."""

    def encoded(content):
        if not isinstance(content, dict):
            return content.encode() if isinstance(content, str) else content
        with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, inner in content.items():
                archive.writestr(name, encoded(inner))
        return stream.getvalue()

    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(encoded(content))
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def read():
    """A source's dialogues in its own order, with acts by name."""

    def read(source, columns=None, format=None):
        table = find_builder(source, columns, format=format, only_splits=True).build()
        return [row | {"acts": named_acts(row["acts"], act_names(table))} for row in table]

    return read


@pytest.fixture(scope="session")
def skipped():
    """What a source skips: each place without its folder, and the reason."""

    def skipped(source, columns=None, format=None):
        (builder := find_builder(source, columns, format=format, only_splits=True)).build()
        return {place.rpartition("/")[2]: reason for place, reason in builder.skipped()}

    return skipped


@pytest.fixture(scope="session")
def corpus_file(tmp_path_factory):
    """A small slice of the demo corpus."""
    path = tmp_path_factory.mktemp("corpus") / "corpus.jsonl"
    path.write_text("".join(json.dumps(dialogue) + "\n" for dialogue in demo_dialogues(200)))
    return path


@pytest.fixture(scope="session")
def data(corpus_file):
    return hf_ssn.load_dialogues(corpus_file)


@pytest.fixture(scope="session")
def texts(data):
    return [text for utterances in data["train"]["utterances"] for text in utterances]


@pytest.fixture(scope="session")
def tokenizer(data):
    return hf_ssn.train_tokenizer(data["train"]["utterances"], vocab_size=700)


@pytest.fixture(scope="session")
def other_tokenizer(data):
    return hf_ssn.train_tokenizer(data["train"]["utterances"], vocab_size=400, lowercase=True)


@pytest.fixture(scope="session")
def make_generator(tokenizer):
    def make(**changes):
        sizes = {"context_hidden_size": 6, "encoder_hidden_size": 10, "decoder_hidden_size": 16}
        values = {"vocab_size": len(tokenizer), **TINY, **LABELS, **sizes, **changes}
        return hf_ssn.ActGenerator(hf_ssn.ActGeneratorConfig(**values)).eval()

    return make


@pytest.fixture(scope="session")
def make_discriminator(tokenizer):
    def make(**changes):
        values = {"vocab_size": len(tokenizer), **TINY, **LABELS, "channels": 5, **changes}
        return hf_ssn.TokenDiscriminator(hf_ssn.TokenDiscriminatorConfig(**values)).eval()

    return make


@pytest.fixture(scope="session")
def make_ssn(tokenizer):
    def make(**changes):
        sizes = {"pair_hidden_size": 8, "reasoning_hidden_size": 8, "mlp_hidden_size": 16}
        return hf_ssn.SSNModel(hf_ssn.SSNConfig(**{"vocab_size": len(tokenizer), **TINY, **sizes, **changes})).eval()

    return make


@pytest.fixture(scope="session")
def encoder_folder(tokenizer, tmp_path_factory):
    """A tiny BERT with random weights, in place of a pretrained encoder."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    model = transformers.BertModel(transformers.BertConfig(vocab_size=len(tokenizer), initializer_range=0.2, **sizes))
    for part in (model, tokenizer):
        part.save_pretrained(folder := tmp_path_factory.getbasetemp() / "encoder")
    return folder


@pytest.fixture(params=["llama", "t5"])
def backbone(request, tokenizer):
    """A tiny language model of each kind, with spare rows in its vocabulary as real ones have."""
    sizes = {"vocab_size": len(tokenizer) + 50, "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    if request.param == "t5":
        config = transformers.T5Config(**sizes, d_ff=16, d_kv=8, num_decoder_layers=1, decoder_start_token_id=0)
        return transformers.T5ForConditionalGeneration(config)
    return transformers.LlamaForCausalLM(
        transformers.LlamaConfig(**sizes, intermediate_size=16, tie_word_embeddings=True, initializer_range=0.3)
    )


@pytest.fixture(scope="session")
def causal_folder(texts, tmp_path_factory):
    """A tiny Llama in place of a pretrained one. Like SmolLM2's, its byte-level tokenizer has no pad token."""
    torch.manual_seed(0)
    own = transformers.GPT2Tokenizer().train_new_from_iterator([texts], 500, show_progress=False)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.LlamaConfig(
        vocab_size=len(own) + 12, **sizes, tie_word_embeddings=True, initializer_range=0.3
    )
    for part in (transformers.LlamaForCausalLM(config), own):
        part.save_pretrained(folder := tmp_path_factory.getbasetemp() / "causal")
    return folder


@pytest.fixture(scope="session")
def chat_folder(causal_folder, tmp_path_factory):
    """That model with a template which, like Gemma's, insists on turns and closes them with a token of its own."""
    own = transformers.AutoTokenizer.from_pretrained(causal_folder)
    own.add_tokens(["<|end|>"], special_tokens=True)
    own.chat_template = (
        "{% for message in messages %}{% if (message.role == 'user') != (loop.index is odd) %}"
        "{{ raise_exception('Take turns.') }}{% endif %}{{ message.role }}: {{ message.content }}<|end|>{% endfor %}"
        "{% if add_generation_prompt %}assistant: {% endif %}"
    )
    own.save_pretrained(folder := shutil.copytree(causal_folder, tmp_path_factory.getbasetemp() / "chat"))
    return folder


@pytest.fixture
def causal(causal_folder):
    """An untrained causal generator, and its tokenizer."""
    model = transformers.AutoModelForCausalLM.from_pretrained(causal_folder)
    own = transformers.AutoTokenizer.from_pretrained(causal_folder)
    hf_ssn.add_acts(model, own, ACTS, LABELS["meta_values"], max_utterance_tokens=10)
    return model, own


@pytest.fixture(scope="session")
def make_scorer(encoder_folder):
    def make(backbone=None, **changes):
        backbone = backbone or transformers.AutoModel.from_pretrained(encoder_folder)
        sizes = {"pair_hidden_size": 8, "reasoning_hidden_size": 8, "mlp_hidden_size": 8, "matcher_hidden_size": 16}
        model = hf_ssn.SSNModel.from_encoder(backbone, **sizes | {"score_weights": [-0.5, 0.1, 0.2, 1.0]} | changes)
        for head in (module for module in model.modules() if isinstance(module, Head)):
            torch.nn.init.normal_(head[-1].weight, std=0.1)  # They start at zero, which would hide them from the tests.
        return model.eval()

    return make


@pytest.fixture
def scorer(make_scorer):
    return make_scorer()


@pytest.fixture(scope="session")
def scorer_folder(make_scorer, tokenizer, tmp_path_factory):
    for part in (make_scorer(), tokenizer):
        part.save_pretrained(folder := tmp_path_factory.getbasetemp() / "scorer")
    return folder


@pytest.fixture
def generator(make_generator):
    return make_generator()


@pytest.fixture
def discriminator(make_discriminator):
    return make_discriminator()


@pytest.fixture
def ssn(make_ssn):
    return make_ssn()


@pytest.fixture
def prompts():
    context = ["Good morning.", "Hello, what can I get you today?", "A tea, please.", "Small or large?", "Large."]
    return [
        Prompt.parse({"context": context[:1], "act": "question"}),
        Prompt.parse({"context": context, "act": "inform", "meta": {"domain": "cafe", "age": "young"}}),
        Prompt.parse({"context": context[:3], "act": "directive"}),
    ]


@pytest.fixture
def make_replies(generator, tokenizer, prompts):
    def make(texts, prompts=prompts):
        inputs = encode_prompts(tokenizer, generator.config, prompts)
        state = generator.initial_state(generator.encoder(**inputs)[0], inputs["act_ids"], inputs["meta_ids"])
        ids, mask = encode_replies(tokenizer, generator.config, texts)
        return Replies(prompts, ids, mask.bool(), tokenizer, generator, state.detach())

    return make


@pytest.fixture
def make_gan(tokenizer, tmp_path):
    def make(generator, reward, **settings):
        args = hf_ssn.DialogueGANArguments(tmp_path, use_cpu=True, **settings)
        return DialogueGAN(policy_for(generator, tokenizer), reward, args)

    return make


@pytest.fixture
def make_batch(generator, tokenizer):
    def make(prompts, replies):
        ids, mask = encode_replies(tokenizer, generator.config, replies)
        labels = ids.masked_fill(mask == 0, IGNORED_LABEL)
        return {**encode_prompts(tokenizer, generator.config, prompts), "labels": labels, "prompts": prompts}

    return make


def download(arguments):
    """Another process does it, since this one is kept off the network."""
    code = f"from huggingface_hub import snapshot_download as get; print(get({arguments}))"
    result = subprocess.run([sys.executable, "-c", code], env=OUTSIDE, capture_output=True, text=True)
    if result.returncode:
        pytest.fail(f"Cannot download {arguments}: {result.stderr[-500:]}")
    return Path(result.stdout.strip())


@pytest.fixture(scope="session")
def pretrained():
    """The folder of a public model."""
    return lambda name, weights=("model.safetensors",): str(
        download(f"{name!r}, allow_patterns={[*MODEL_FILES, *weights]}")
    )


def link_backbone(adapter):
    """Put an adapter's backbone in the tests' cache."""
    backbone = json.loads((adapter / "config.json").read_text())["backbone"]
    arguments = f"{backbone['name']!r}, revision={backbone['revision']!r}, allow_patterns={list(BACKBONE_FILES)}"
    repository = download(arguments).parents[1]
    (cache := Path(CACHE.name, "hub")).mkdir(exist_ok=True)
    (cache / repository.name).symlink_to(repository)


@pytest.fixture(scope="session")
def ready():
    link_backbone(READY)
    return hf_ssn.CoherenceScorer(device="cpu")


@pytest.fixture(scope="session")
def earlier_ready():
    """The ready scorer of 0.2.0."""
    link_backbone(folder := Path(__file__).parent / "checkpoints/v2/ready")
    return hf_ssn.CoherenceScorer(folder, device="cpu")


@pytest.fixture(scope="session")
def make_causal_ssn(causal_folder):
    """A tiny scorer of the ready one's kind, whose heads are random."""

    def make(**changes):
        torch.manual_seed(0)
        model = hf_ssn.CausalSSN.from_backbone(transformers.AutoModel.from_pretrained(causal_folder), **changes)
        for weight in model.heads.parameters():
            torch.nn.init.normal_(weight, std=0.2)
        torch.nn.init.constant_(model.heads.sound.bias, 2.0)  # Most turns pass, as in a real log.
        return Scorer(model.eval(), transformers.AutoTokenizer.from_pretrained(causal_folder))

    return make


@pytest.fixture(scope="session")
def causal_ssn_folder(make_causal_ssn, tmp_path_factory):
    scorer = make_causal_ssn()
    save_model(scorer.model, scorer.tokenizer, folder := tmp_path_factory.getbasetemp() / "causal-ssn")
    return folder


@pytest.fixture
def tiny_ready(causal_ssn_folder, monkeypatch):
    """That scorer in the ready one's place, for tests in which its verdicts do not matter."""
    for module in ("recipes.adaptation", "recipes.chat", "scoring.scorer", "cli.evaluating", "cli.playground"):
        monkeypatch.setattr(f"hf_ssn.{module}.READY", causal_ssn_folder)
    return hf_ssn.CoherenceScorer(device="cpu")


@pytest.fixture
def real_data():
    if not (folder := os.environ.get("HF_SSN_TEST_DATA")):
        pytest.skip("HF_SSN_TEST_DATA does not name a folder of real corpora")
    return Path(folder)


@pytest.fixture
def page():
    """A page of Chromium. It must raise no error, and ask for nothing beyond this machine."""
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    expect.set_options(timeout=30_000)
    faults = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.on("pageerror", faults.append)
        outside = re.compile(r"^(?!file:|blob:|data:|http://127\.0\.0\.1:)")
        page.route(outside, lambda route: (faults.append(route.request.url), route.abort()))
        yield page
    assert faults == []
