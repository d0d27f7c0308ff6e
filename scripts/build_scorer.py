"""Rebuilds the ready scorer: python -m scripts.build_scorer --chats DIR --rated DIR --work-dir DIR

Both folders hold a NAME.jsonl.gz of messages for each corpus that the scorer's card names. Repeat a stopped command to
resume it.
"""

import argparse
from pathlib import Path

from transformers import TrainingArguments, set_seed

from hf_ssn.modeling.adapter import READY, backbone_folder, save_adapter
from hf_ssn.modeling.devices import best_device, has_bfloat16
from hf_ssn.modeling.loading import load_encoder, load_model, on_best_device
from hf_ssn.modeling.modeling_diagnoser import DiagnosingSSN
from hf_ssn.modeling.staging import staged
from hf_ssn.training.link_trainer import LinkTrainer
from hf_ssn.training.saving.checkpoints import last_checkpoint
from scripts.judging import train_judge
from scripts.lessons import make_lessons
from scripts.open_corpora import training_dialogues
from scripts.ready_card import card, provenance
from scripts.score_fitting import fit_score

BACKBONE = {"name": "sentence-transformers/all-MiniLM-L6-v2", "revision": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"}


def train_links(chats: Path, work: Path, share: float, order: bool) -> Path:
    if not (result := work / "model").exists():
        set_seed(0)
        backbone, tokenizer = load_encoder(str(backbone_folder(**BACKBONE)))
        arguments = TrainingArguments(
            output_dir=str(work),
            num_train_epochs=1,
            per_device_train_batch_size=14,
            learning_rate=1.5e-4,
            weight_decay=0.01,
            warmup_steps=0.03,
            logging_steps=20,
            save_steps=100,
            save_total_limit=2,
            bf16=has_bfloat16(),
            use_cpu=best_device() == "cpu",
            dataloader_pin_memory=False,
        )
        dialogues = training_dialogues(chats, share)
        model = DiagnosingSSN.from_encoder(backbone)
        trainer = LinkTrainer(model, arguments, processing_class=tokenizer, train_dataset=dialogues, order=order)
        trainer.train(resume_from_checkpoint=last_checkpoint(work))
        trainer.save_model(str(result.with_suffix(".partial")))
        result.with_suffix(".partial").rename(result)
    return result


def pack(model: DiagnosingSSN, folder: Path, dialogues: int, agreement: dict[str, float]) -> None:
    config = model.config
    config.backbone, config.auto_map = BACKBONE, {}
    config.encoder_config.name_or_path = BACKBONE["name"]
    config.provenance = provenance(dialogues)
    with staged(folder) as staging:
        config.save_pretrained(staging)
        save_adapter(model.state_dict(), staging)
        (staging / "README.md").write_text(card(config, agreement), encoding="utf-8")


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chats", type=Path, required=True, metavar="DIR", help="the corpora to learn from")
    parser.add_argument("--rated", type=Path, required=True, metavar="DIR", help="the rated chats to fit the score to")
    parser.add_argument("--work-dir", type=Path, required=True, metavar="DIR", help="for checkpoints")
    parser.add_argument("--output", type=Path, default=READY, metavar="DIR", help="by default, the package's own")
    parser.add_argument("--share", type=float, default=1.0, help="of the usual amount of training")
    parser.add_argument("--without-order", action="store_true", help="never learn from turns that are out of order")
    parser.add_argument(
        "--links", type=Path, metavar="MODEL", help="keep this scorer's links, and train only its judge"
    )
    args = parser.parse_args(words)
    order = not args.without_order
    work = args.work_dir / f"{'both' if order else 'topic'}-{args.share}"
    links = args.links or train_links(args.chats, work, args.share, order)
    model, tokenizer = on_best_device(*load_model(links, DiagnosingSSN))
    lessons = make_lessons(model, tokenizer, args.chats, args.share, order)
    train_judge(model.judge.cpu(), lessons)
    dialogues = len(set(map(tuple, training_dialogues(args.chats, args.share)["utterances"])))
    pack(model, args.output, dialogues, fit_score(model, tokenizer, lessons, args.rated))


if __name__ == "__main__":
    main()
