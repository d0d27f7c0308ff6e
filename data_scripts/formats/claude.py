"""Claude's export. Its conversations are lists of messages, and only its side files set it apart."""

from hf_ssn.data_scripts.formats import messages
from hf_ssn.data_scripts.reading.base import Format

FORMAT = Format("claude", lambda part: part.has("uuid", "chat_messages"), messages.read, export=True)
