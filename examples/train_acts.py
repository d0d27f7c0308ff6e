"""Train a generator to reply with a chosen act, by Algorithm 1: python train_acts.py SOURCE OUTPUT_DIR"""

import sys

from transformers import TrainingArguments, pipeline

import hf_ssn

source, output_dir = sys.argv[1:]
dialogues = hf_ssn.load_dialogues(source)["train"]
acts = dialogues.features["acts"].feature.names
tokenizer = hf_ssn.train_tokenizer(dialogues["utterances"])
generator = hf_ssn.ActGenerator(hf_ssn.ActGeneratorConfig(vocab_size=len(tokenizer), acts=acts))
discriminator = hf_ssn.TokenDiscriminator(hf_ssn.TokenDiscriminatorConfig(vocab_size=len(tokenizer), acts=acts))

args = TrainingArguments(
    output_dir, num_train_epochs=4, per_device_train_batch_size=64, learning_rate=4e-3, save_strategy="no"
)
hf_ssn.GeneratorTrainer(generator, args, processing_class=tokenizer, train_dataset=dialogues).train()

reward = hf_ssn.LocalReward(discriminator, tokenizer)
for generator_steps in (0, 1):  # The discriminator alone, and then both in turns.
    args = hf_ssn.DialogueGANArguments(
        output_dir, generator_steps=generator_steps, num_train_epochs=0.5, per_device_train_batch_size=64
    )
    trainer = hf_ssn.DialogueGANTrainer(
        generator, args, reward=reward, processing_class=tokenizer, train_dataset=dialogues
    )
    trainer.train()
trainer.save_model()

reply = pipeline("dialogue-reply", f"{output_dir}/generator")
for act in acts:
    print(reply({"context": dialogues[0]["utterances"][:1], "act": act}))
