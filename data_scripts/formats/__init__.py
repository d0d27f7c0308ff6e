"""The formats in which chats come."""
