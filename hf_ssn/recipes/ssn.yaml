# Each size changes `small`. The model's default widths are in its config. A batch is a number of dialogues.
small:
  tokenizer:
    vocab_size: 4000
    lowercase: true
  ssn:
    embedding_size: 96
    dropout: 0.2
    token_dropout: 0.2
    word_loss_weight: 0.15
  order:
    num_train_epochs: 10
    per_device_train_batch_size: 32
    learning_rate: 8.0e-3
    weight_decay: 0.1
    warmup_steps: 0.02
    logging_steps: 0.1
    save_steps: 200

# The widths of section 4.2. The paper gives no vocabulary size, optimiser or training length.
paper:
  tokenizer:
    vocab_size: 10000
  ssn:
    embedding_size: 128
    pair_hidden_size: 256
    reasoning_hidden_size: 1024
    mlp_hidden_size: 512
    initializer_range: 0.04
    word_loss_weight: 0
  order:
    learning_rate: 1.0e-3

# What `hf-ssn demo` trains.
demo:
  tokenizer:
    vocab_size: 1500
  ssn:
    embedding_size: 32
    pair_hidden_size: 32
    reasoning_hidden_size: 32
    mlp_hidden_size: 64
    token_dropout: 0.1
    word_loss_weight: 0
  order:
    num_train_epochs: 1.5
    learning_rate: 1.0e-2
