"""Train the SSN on unlabelled dialogues and score two replies: python train_ssn.py SOURCE OUTPUT_DIR"""

import sys

from transformers import TrainingArguments, pipeline

import hf_ssn

source, output_dir = sys.argv[1:]
dialogues = hf_ssn.load_dialogues(source)["train"]
tokenizer = hf_ssn.train_tokenizer(dialogues["utterances"])
model = hf_ssn.SSNModel(hf_ssn.SSNConfig(vocab_size=len(tokenizer)))

args = TrainingArguments(output_dir, num_train_epochs=3, per_device_train_batch_size=32, learning_rate=5e-3)
trainer = hf_ssn.SSNTrainer(model, args, processing_class=tokenizer, train_dataset=dialogues)
trainer.train()
trainer.save_model()

score = pipeline("dialogue-coherence", output_dir)
*context, closing = max(dialogues["utterances"], key=len)
for reply in (closing, context[0]):
    print(f"{score({'context': context, 'reply': reply})['score']:.2f}  {reply}")
