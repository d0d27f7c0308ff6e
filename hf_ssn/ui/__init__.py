"""The playground: a page on loopback for finding broken chats and trying models. It needs the `ui` extra."""
