"""The labelled and written chats that a scorer learns from and is measured on."""
