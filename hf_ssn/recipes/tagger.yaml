# A batch is a number of dialogues, each cut to 16 turns.
small:
  tagging:
    num_train_epochs: 1
    per_device_train_batch_size: 8
    learning_rate: 1.5e-4
    weight_decay: 0.01
    warmup_steps: 0.05
    logging_steps: 0.05
    save_steps: 200
