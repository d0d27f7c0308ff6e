"""The product and the baseline, set up alike, and each kind of work that they are timed on."""

import random
from copy import deepcopy
from itertools import pairwise
from typing import Any

import torch
from datasets import Dataset
from transformers import TrainingArguments, pipeline

import hf_ssn
from benchmarks.speed.parts import baseline
from benchmarks.speed.parts.timing import Clocks, EpochClock
from hf_ssn.data_scripts.schema import act_names
from hf_ssn.modeling.devices import has_bfloat16
from hf_ssn.modeling.encoding import pad, to_device, tokenize
from hf_ssn.modeling.kernels import multiply
from hf_ssn.modeling.scorer import Scorer
from hf_ssn.modeling.triples import DRAWS_PER_SAMPLE, FIRST_ORDERED_TURN, sample_triples
from hf_ssn.recipes.settings import Settings
from hf_ssn.training.collators import TokenizedExample
from hf_ssn.training.gan.policies import policy_for
from hf_ssn.training.gan.policies.base import TokenizedExamples
from hf_ssn.training.gan.replies import Replies

BATCH_SIZE = 30
ROLLOUTS = 10
IDLE_RATE = 1e-6  # While they are timed, neither side's replies should drift in length.


def training_flops(config: hf_ssn.ActGeneratorConfig, batch: baseline.Batch) -> int:
    """The flat generator's products over real tokens, forward and backward, at two operations a multiplication."""

    def gru(inputs: int, hidden: int) -> int:
        return 3 * hidden * (inputs + hidden)

    embedding, context, decoder = config.embedding_size, config.context_hidden_size, config.decoder_hidden_size
    reading = 2 * gru(embedding, context) + gru(2 * context + 2, config.encoder_hidden_size)
    writing = gru(embedding, decoder) + decoder * config.vocab_size
    return 3 * 2 * int(reading * batch["attention_mask"].sum() + writing * (batch["labels"] >= 0).sum())


class Contest:
    def __init__(self, dialogues: Dataset, settings: Settings, device: str, folder: str, warm_steps: int) -> None:
        self.dialogues = dialogues
        self.device = torch.device(device)
        self.folder = folder
        self.clocks = Clocks()
        self.rng = random.Random(0)
        self.tokenizer = hf_ssn.train_tokenizer(dialogues["utterances"], **settings["tokenizer"])
        size = {"vocab_size": len(self.tokenizer)}
        labels = {**size, "acts": act_names(dialogues)}

        def generator(encoder: str) -> hf_ssn.ActGenerator:
            values = settings["generator"] | {"context_encoder": encoder}
            return hf_ssn.ActGenerator(hf_ssn.ActGeneratorConfig(**labels, **values)).to(self.device)

        self.generator, flat = generator("hierarchical"), generator("flat")
        self.first_run = self.trainer(self.generator, None, dialogues, max_steps=warm_steps, learning_rate=3e-3)
        self.first_run.run()
        flat.load_state_dict(self.generator.state_dict())
        config = hf_ssn.TokenDiscriminatorConfig(**labels, **settings["discriminator"])
        self.discriminator = hf_ssn.TokenDiscriminator(config).to(self.device)
        self.ssn = hf_ssn.SSNModel(hf_ssn.SSNConfig(**size, **settings["ssn"])).to(self.device).eval()
        self.scorer = Scorer(self.ssn, self.tokenizer)

        self.policy = policy_for(self.generator, self.tokenizer)
        self.plain = baseline.Training(flat, self.discriminator, IDLE_RATE)
        self.plain_ssn = baseline.ssn_scorer(self.ssn)
        models = {"flat": flat, "shared": self.generator}
        self.likelihood_runs = {name: self.trainer(deepcopy(model)) for name, model in models.items()}
        if has_bfloat16():
            self.likelihood_runs["flat_bf16"] = self.trainer(deepcopy(flat), bf16=True)
        self.gan_runs = {name: self.trainer(deepcopy(model), self.reward()) for name, model in models.items()}

    def reward(self) -> hf_ssn.LocalReward:
        return hf_ssn.LocalReward(deepcopy(self.discriminator), self.tokenizer)

    def trainer(
        self,
        model: hf_ssn.ActGenerator,
        reward: hf_ssn.Reward | None = None,
        dialogues: Dataset | None = None,
        **changes: Any,
    ) -> EpochClock:
        on_cpu = self.device.type == "cpu"
        values: dict[str, Any] = {
            "output_dir": self.folder,
            "save_strategy": "no",
            "disable_tqdm": True,
            "num_train_epochs": 1,
            "use_cpu": on_cpu,
            "dataloader_pin_memory": not on_cpu,
            "per_device_train_batch_size": BATCH_SIZE,
            "learning_rate": IDLE_RATE,
            "max_grad_norm": 5.0,
            **changes,
        }
        common = {"processing_class": self.tokenizer, "train_dataset": dialogues}
        if reward is None:
            return EpochClock(hf_ssn.GeneratorTrainer(model, TrainingArguments(**values), **common))
        args = hf_ssn.DialogueGANArguments(**values, discriminator_learning_rate=IDLE_RATE)
        return EpochClock(hf_ssn.DialogueGANTrainer(model, args, reward=reward, **common))

    def draw(self, size: int) -> TokenizedExamples:
        """Random dialogues, the last of them cut so that they hold this many examples."""
        rows = []
        while size:
            row = self.dialogues[self.rng.randrange(len(self.dialogues))]
            rows.append(row | {column: row[column][: size + 1] for column in ("utterances", "speakers", "acts")})
            size -= len(rows[-1]["utterances"][1:])
        return self.first_run.trainer.derive(Dataset.from_list(rows, self.dialogues.features))

    def collate(self, rows: list[TokenizedExample]) -> baseline.Batch:
        """A batch's tensors, on the device."""
        batch = self.policy.collator()(rows)
        del batch["prompts"]
        return to_device(batch, self.device)

    def sorted_batches(self, examples: TokenizedExamples) -> list[baseline.Batch]:
        rows = [examples[index] for index in range(len(examples))]
        rows.sort(key=lambda row: self.collate([row])["input_ids"].shape[1])
        return [self.collate(rows[start : start + BATCH_SIZE]) for start in range(0, len(rows), BATCH_SIZE)]

    def scattered(self, size: int) -> list[TokenizedExample]:
        """Examples from the whole corpus."""
        examples = self.first_run.trainer.train_dataset
        return [examples[index] for index in self.rng.sample(range(len(examples)), size)]

    def epoch(self, name: str, run: EpochClock, examples: TokenizedExamples, steps: int) -> None:
        run.trainer.train_dataset = examples
        self.clocks.add(name, run.run(), steps)
        self.clocks.add(f"{name}_data", run.waiting, steps)

    def likelihood(self, steps: int) -> None:
        examples = self.draw(steps * BATCH_SIZE)
        batches = self.sorted_batches(examples)
        with self.clocks.timing("mle_plain", steps):
            for batch in batches:
                self.plain.likelihood_step(batch)
        if "flat_bf16" in self.likelihood_runs:
            with self.clocks.timing("mle_plain_bf16", steps):
                for batch in batches:
                    self.plain.likelihood_step(batch, bf16=True)
        for name, run in self.likelihood_runs.items():
            self.epoch(f"mle_{name}", run, examples, steps)
        flops = sum(training_flops(self.generator.config, batch) for batch in batches)
        self.clocks.add("mle_flat_flop", self.likelihood_runs["flat"].total, flops)

    def peak(self, size: int) -> None:
        left, right = torch.randn(2, size, size, device=self.device)
        for name, product in {"torch_flop": torch.nn.functional.linear, "own_flop": multiply}.items():
            product(left, right)
            with self.clocks.timing(name, 4 * 2 * size**3):
                for _ in range(4):
                    product(left, right)

    def adversarial(self, steps: int) -> None:
        """A step is an update of the generator on one batch, and of the discriminator on the next."""
        examples = self.draw(2 * steps * BATCH_SIZE)
        batches = self.sorted_batches(examples)
        with self.clocks.timing("gan_plain", steps):
            for first, second in zip(batches[::2], batches[1::2], strict=True):
                self.plain.generator_step(first)
                self.plain.discriminator_step(second)
        for name, run in self.gan_runs.items():
            self.epoch(f"gan_{name}", run, examples, steps)

    @torch.no_grad()
    def rewards(self) -> dict[str, float]:
        """Both sides reward the same sampled replies from the same state. Returns mean lengths in tokens."""
        examples, generator = self.scattered(BATCH_SIZE), self.generator.eval()
        batch = self.collate(examples)
        state = self.policy.start(self.policy.read(batch), batch)
        ids, mask = self.policy.sample(state)
        replies = Replies([example.prompt for example, _ in examples], ids, mask, self.tokenizer, generator, state)
        local = self.reward().eval()
        local(replies)  # Untimed: a new reward compares its vocabulary with the generator's.
        with self.clocks.timing("local_reward_plain"):
            self.plain.discriminator.rewards(batch, ids, mask)
        with self.clocks.timing("rollouts_plain", 1 / ROLLOUTS):  # The ten are the same work, so one is timed.
            self.plain.rollout(batch, state[None], ids, mask)
        with self.clocks.timing("rollouts_textbook", 1 / ROLLOUTS):
            self.plain.textbook_rollout(batch, state[None], ids)
        for name, reward in {"local_reward": local, "rollouts": hf_ssn.RolloutReward(local, ROLLOUTS)}.items():
            with self.clocks.timing(name):
                reward(replies)
        plain_mask = self.plain.generator.sample(self.plain.generator.encode(batch))[1]
        masks = {"people": batch["labels"] >= 0, "product": mask, "baseline": plain_mask}
        return {name: int(tokens.sum()) / BATCH_SIZE for name, tokens in masks.items()}

    def scoring(self, count: int) -> None:
        """Every turn that has an order, of this many dialogues."""
        config = self.ssn.config
        ordered = [texts for texts in self.dialogues["utterances"][:] if len(texts) > FIRST_ORDERED_TURN]
        dialogues = self.rng.sample(ordered, count)
        for dialogue in dialogues:
            tokens = tokenize(self.tokenizer, dialogue, config.max_utterance_tokens)
            padding = [config.pad_token_id, config.eos_token_id]
            utterances = [padding, *(tokens[text] for text in dialogue)]
            ids, mask = pad([padding, *(one + other for one, other in pairwise(utterances))], 0)
            turns = torch.arange(FIRST_ORDERED_TURN, len(dialogue)).repeat_interleave(config.score_samples)
            draws = torch.rand(len(turns), DRAWS_PER_SAMPLE)
            triples = sample_triples(turns, turns > 0, draws, config.sampling, config.context_window)
            samples = triples.clamp(min=-1).view(-1, config.score_samples, 3, 3) + 1
            inputs = [part.to(self.device) for part in (ids, mask.sum(dim=1), samples)]
            with self.clocks.timing("ssn_plain"):
                self.plain_ssn(*inputs)
            with self.clocks.timing("ssn_one_dialogue"):
                self.scorer.score_turns([dialogue])
        with self.clocks.timing("ssn", count):
            self.scorer.score_turns(dialogues)

    def latency(self, count: int) -> None:
        """One input a call, from text to text."""
        replier = pipeline("dialogue-reply", self.generator, tokenizer=self.tokenizer, device=self.device)
        scorer = pipeline("dialogue-coherence", self.ssn, tokenizer=self.tokenizer, device=self.device)
        for (prompt, reply), _ in self.scattered(count):
            with self.clocks.timing("one_reply"):
                replier({"context": prompt.context, "act": prompt.act}, do_sample=True, top_k=0)
            if len(prompt.context) >= FIRST_ORDERED_TURN:
                with self.clocks.timing("one_score"):
                    scorer({"context": prompt.context, "reply": reply})

    def gan_epoch(self, size: int, batch_size: int, **changes: Any) -> float:
        """The seconds in which this many examples go through a generator and a discriminator update each."""
        options = {"per_device_train_batch_size": batch_size, "max_steps": 2 * -(-size // batch_size), **changes}
        return self.trainer(deepcopy(self.generator), self.reward(), self.dialogues, **options).run()
