# Each size changes `small`. The models' default widths are in their configs.
small:
  tokenizer:
    vocab_size: 4000
  generator:
    initializer_range: 0.12
    dropout: 0.1
  discriminator:
    dropout: 0.1
  reward:
    human_weight: 1
    act_weight: 3
    token_weight: 0.5
    balance_acts: true
    swap_share: 0.15
    stock_weight: 6
  likelihood:
    num_train_epochs: 4
    per_device_train_batch_size: 64
    learning_rate: 4.0e-3
    warmup_steps: 0.02
    max_grad_norm: 5
    logging_steps: 0.1
    save_steps: 200
  pretraining:
    num_train_epochs: 1
    per_device_train_batch_size: 64
    learning_rate: 5.0e-3
    logging_steps: 0.1
    save_steps: 200
  adversarial:
    num_train_epochs: 1.5
    per_device_train_batch_size: 64
    learning_rate: 5.0e-4
    discriminator_learning_rate: 1.0e-3
    generator_steps: 4
    discriminator_steps: 1
    likelihood_share: 0.28
    random_act_share: 0.5
    context_weight: 0.15
    logging_steps: 0.1
    save_steps: 180

# The widths, reward, batch size and optimiser of section IV-B. The paper gives no vocabulary size or training length.
paper:
  tokenizer:
    vocab_size: 10000
  embedding_size: 200
  generator:
    context_encoder: flat
    context_hidden_size: 600
    encoder_hidden_size: 300
    decoder_hidden_size: 400
    tie_word_embeddings: false
    initializer_range: 0.08
  discriminator:
    channels: 200
    dropout: 0.4
  reward:
    human_weight: 1
    act_weight: 1
    token_weight: 1
    balance_acts: false
    swap_share: 0
    stock_weight: 0
  adversarial:
    likelihood_share: 0.5
    random_act_share: 0
    context_weight: 0
  per_device_train_batch_size: 30
  learning_rate: 1.0e-3
  max_grad_norm: 5

# What a pretrained backbone implies, be it new or in `--start.generator`.
backbone:
  generator:
    max_context_tokens: 64
  likelihood:
    max_steps: 800
    per_device_train_batch_size: 16
    learning_rate: 3.0e-4
    max_grad_norm: 1
  pretraining:
    max_steps: 400
    per_device_train_batch_size: 32
  adversarial:
    max_steps: 300
    per_device_train_batch_size: 16
    learning_rate: 1.0e-4
    max_grad_norm: 1

# What `hf-ssn demo` trains.
demo:
  tokenizer:
    vocab_size: 1500
  embedding_size: 64
  max_utterance_tokens: 32
  generator:
    context_hidden_size: 32
    encoder_hidden_size: 96
    decoder_hidden_size: 128
    initializer_range: 0.2
    dropout: 0
  discriminator:
    channels: 32
  likelihood:
    num_train_epochs: 2.5
    per_device_train_batch_size: 32
    learning_rate: 1.0e-2
  pretraining:
    num_train_epochs: 0.3
  adversarial:
    num_train_epochs: 0.25
