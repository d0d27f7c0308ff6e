# What 0.2.0 adapted its scorer with. These only tell that a command is the one that started such a run.
small:
  joint:
    num_train_epochs: 1
    per_device_train_batch_size: 10
    learning_rate: 6.0e-5
    weight_decay: 0.01
    warmup_steps: 0.05
    logging_steps: 0.1
    save_steps: 100
