# A row is about a thousand tokens of chats, with their corrupted turns.
small:
  joint:
    num_train_epochs: 1
    per_device_train_batch_size: 1
    learning_rate: 1.5e-4
    adam_beta2: 0.98
    warmup_steps: 0.05
    logging_steps: 0.1
    save_steps: 25
    ddp_find_unused_parameters: false
