# A batch is a number of dialogues, each cut to 12 turns. Its utterances are one another's negatives.
# More epochs would teach the scorer the broken turns of the very chats that it is to score.
small:
  joint:
    num_train_epochs: 1
    per_device_train_batch_size: 10
    learning_rate: 6.0e-5
    weight_decay: 0.01
    warmup_steps: 0.05
    logging_steps: 0.1
    save_steps: 100
