"""Parts of `chat_rewards`."""
