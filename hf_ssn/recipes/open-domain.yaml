# Each size changes `small`, and the same size of ssn.yaml. The models' default widths are in their configs.
small:
  tokenizer:
    lowercase: false
  generator:
    context_encoder: attention
    context_window: 2
    max_context_tokens: 96
    initializer_range: 0.12
  regs:
    matches: true
  ael:
    reads_context: false
    dropout: 0.1
  likelihood:
    num_train_epochs: 4
    per_device_train_batch_size: 64
    learning_rate: 4.0e-3
    warmup_steps: 0.02
    max_grad_norm: 5
    logging_steps: 0.1
    save_steps: 200
  pretraining:
    max_steps: 1200
    per_device_train_batch_size: 32
    learning_rate: 4.0e-3
    logging_steps: 0.1
    save_steps: 200
  adversarial:
    per_device_train_batch_size: 32
    learning_rate: 5.0e-4
    discriminator_learning_rate: 1.0e-3
    logging_steps: 0.1
    save_steps: 60

# Section 4.2 gives the SSN's widths alone. The others are chosen to match them.
paper:
  generator:
    embedding_size: 256
    context_hidden_size: 256
    encoder_hidden_size: 512
    decoder_hidden_size: 512
    tie_word_embeddings: false
    initializer_range: 0.08
  regs:
    embedding_size: 256
    hidden_size: 512
    initializer_range: 0.08
  ael:
    embedding_size: 256
    channels: 128
  likelihood:
    learning_rate: 1.0e-3
  pretraining:
    learning_rate: 1.0e-3

# What the tests train.
demo:
  generator:
    embedding_size: 64
    context_hidden_size: 32
    encoder_hidden_size: 64
    decoder_hidden_size: 96
    max_utterance_tokens: 32
