# A batch is a number of replies. The stages' lengths follow from the size of the corpus.
small:
  discriminator:
    context_window: 2
    max_context_tokens: 64
    dropout: 0.2
  reward:
    human_weight: 0.5
    act_weight: 3
    token_weight: 0.5
    swap_share: 0.15
    stock_weight: 1
  tagging:
    num_train_epochs: 1
    per_device_train_batch_size: 8
    learning_rate: 1.5e-4
    weight_decay: 0.01
    warmup_steps: 0.05
    logging_steps: 0.05
    save_steps: 200
  pretraining:
    per_device_train_batch_size: 64
    learning_rate: 5.0e-3
    max_grad_norm: 5
    logging_steps: 0.1
    save_steps: 500
  likelihood:
    per_device_train_batch_size: 16
    learning_rate: 1.5e-3
    warmup_steps: 0.03
    logging_steps: 0.05
    save_steps: 20
  adversarial:
    per_device_train_batch_size: 4
    num_generations: 4
    sample_tokens: 10
    learning_rate: 1.5e-3
    discriminator_learning_rate: 2.0e-4
    discriminator_steps: 0
    shared_samples: true
    likelihood_share: 0.4
    random_act_share: 0.9
    distillation_weight: 10
    lookahead_weight: 6
    max_grad_norm: 1
    logging_steps: 0.05
    save_steps: 10
