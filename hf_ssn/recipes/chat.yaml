# A batch is a number of contexts, each of which gets `num_generations` replies.
small:
  adversarial:
    max_steps: 120
    per_device_train_batch_size: 6
    num_generations: 4
    learning_rate: 1.0e-3
    discriminator_learning_rate: 3.0e-4
    discriminator_steps: 0
    shared_samples: true
    likelihood_share: 0
    distillation_weight: 0.3
    warmup_steps: 5
    max_grad_norm: 1
    logging_steps: 10
    save_steps: 20
