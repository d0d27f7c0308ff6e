"""`compute_metrics`, `predict`, and trackers."""

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from transformers import AutoModel, TrainingArguments

import hf_ssn


def test_a_metric_serves_as_compute_metrics_and_tensorboard_gets_the_logs(generator, tokenizer, data, tmp_path):
    dialogues, seen = data["test"].select(range(2)), []

    def compute_metrics(prediction):
        seen[:] = (tokenizer.decode(np.maximum(ids, 0), skip_special_tokens=True) for ids in prediction)
        return hf_ssn.load_metric("bleu").compute(predictions=seen[0], references=seen[1])

    options = {"max_steps": 1, "logging_steps": 1, "eval_strategy": "steps", "report_to": "tensorboard"}
    trainer = hf_ssn.DialogueGANTrainer(
        generator,
        hf_ssn.DialogueGANArguments(tmp_path, use_cpu=True, save_strategy="no", **options),
        reward=hf_ssn.ConstantReward(),
        processing_class=tokenizer,
        train_dataset=dialogues,
        eval_dataset=dialogues,
        compute_metrics=compute_metrics,
    )
    trainer.train()
    references = [text for texts in dialogues["utterances"] for text in texts[1:]]
    assert all(reference.startswith(cut) and cut for cut, reference in zip(seen[1], references, strict=True))
    events = EventAccumulator(str(next(tmp_path.glob("runs/*")))).Reload()
    assert {"eval/bleu", "train/reward/constant", "train/replies/distinct_2"} <= set(events.Tags()["scalars"])


@pytest.mark.parametrize("kind", ["SSNTrainer", "CoherenceTrainer", "TaggerTrainer"])
def test_predictions_have_a_row_for_each_dialogue(kind, ssn, scorer, encoder_folder, tokenizer, data, tmp_path):
    dialogues = data["test"].select(range(5))
    acts = dialogues.features["acts"].feature.names
    tagger = hf_ssn.ActTagger.from_encoder(AutoModel.from_pretrained(encoder_folder), acts=acts)
    model = {"SSNTrainer": ssn, "CoherenceTrainer": scorer, "TaggerTrainer": tagger}[kind]
    args = TrainingArguments(tmp_path, use_cpu=True, per_device_eval_batch_size=2)
    predictions, labels, _ = getattr(hf_ssn, kind)(model, args, processing_class=tokenizer).predict(dialogues)
    sizes = np.array(list(map(len, dialogues["utterances"])))
    terms = {"SSNTrainer": 4 * (sizes - 3), "CoherenceTrainer": sizes - 1, "TaggerTrainer": sizes}[kind]
    assert predictions.shape[:2] == labels.shape
    assert (labels != -100).sum(axis=1).tolist() == terms.tolist()


def test_a_loss_that_is_not_finite_stops_training(ssn, tokenizer, data, tmp_path):
    ssn.mlp[2].bias.data.fill_(float("nan"))
    args = TrainingArguments(tmp_path, use_cpu=True, save_steps=1)
    with pytest.raises(ValueError, match="The loss is nan at step 1"):
        hf_ssn.SSNTrainer(ssn, args, processing_class=tokenizer, train_dataset=data["train"]).train()
    assert not list(tmp_path.glob("checkpoint-*"))
