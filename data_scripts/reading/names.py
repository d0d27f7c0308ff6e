"""The usual names of columns and keys. For each role: groups of names, from the surest to the least sure."""

from collections.abc import Iterable


def _each(names: str) -> list[str]:
    """Names that are each a group of their own, so that no two of them are ambiguous."""
    return names.split()


def names_in(groups: Iterable[str]) -> list[str]:
    return " ".join(groups).split()


_IDS = "dialogue_id dialog_id conversation_id conv_id convo_id chat_id conversation_no"
ABOUT = {"split": ["split fold"], "group": ["group"], "meta": ["topic"]}

SESSIONS = [_IDS, "dialogue dialog conversation chat", "session_id session thread_id thread ticket_id"]
OTHER_SESSIONS = _each("message_tree_id case_id contact_id call_id meeting_id transcript_id ticket link_id root")
CHANNELS = _each("channel_id channel room_id room")
TEXTS = [
    "text utterance content message",
    "message_text utterance_text value body sentence",
    *_each("parts message_content message_body msg comment contents"),
]
SPEAKERS = [
    *("speaker", "speaker_id speaker_name", "author sender from", "role", "user user_id username caller"),
    *_each("sender_name author_name participant_role participant author_role sender_role author_type sender_type"),
    *_each("author_id sender_id participant_id speaker_idx who actor direction"),
    *_each("is_bot from_bot is_agent is_user is_human from_me is_from_me"),
]
USERS = _each("user user_id")
ACTS = ["act dialogue_act dialog_act act_tag", "da", "intent"]

ROW_COLUMNS = {
    "dialogue": [*SESSIONS, *OTHER_SESSIONS, "id"],
    "text": TEXTS,
    "speaker": SPEAKERS,
    "act": ACTS,
    "order": [
        "utterance_index utterance_idx position sequence seq",
        "turn turn_id turn_index turn_idx turn_number turn_no",
        "order",
    ],
    **ABOUT,
}
LIST_COLUMNS = {
    "dialogue": [_IDS, "id"],
    "text": ["messages utterances conversations", "conversation dialog dialogue turns chat texts"],
    "speaker": ["speakers speaker", "roles role authors senders"],
    "act": ["acts act dialogue_acts dialogue_act dialog_acts dialog_act", "intents"],
    **ABOUT,
}
OTHER_LISTS = _each("chat_messages transcript log events history chat_history exchanges original dial contents")
MESSAGE_KEYS = {
    "text": ["content", *TEXTS, "transcript"],
    "speaker": ["speaker", "name", *SPEAKERS, "agent"],
    "act": ACTS,
}

PROMPTS = _each(
    "prompt instruction question query query_text user_message user_input user_query user_prompt user_question "
    "user_text user_utterance customer_message input_text input request message utterance text context"
)
RESPONSES = [
    *_each("response completion answer output reply"),
    *(
        f"{who}_{what}"
        for who in _each("bot assistant agent ai model llm chatbot generated")
        for what in _each("response message reply answer text")
    ),
    *_each("response_text output_text fulfillment_text"),
]
# The two sides of an exchange may also be named after who speaks.
ASKERS, ANSWERERS = _each("human user customer usr"), _each("assistant bot ai gpt chatbot agent sys")

# These have no ambiguity: the first that is there counts.
ROLES = _each("role from author_role sender_role participant_role author_type sender_type speaker_role")
KINDS = _each("event type kind message_type event_type")
TIMES = _each("timestamp created_at sent_at datetime")
OTHER_TIMES = _each(
    "timestamp_ms create_time created created_utc created_on created_date created_time date_created sent sent_time "
    "sent_date date_sent message_time message_date absolute_time time_stamp start_time ts date time"
)
OFFSETS = _each("start start_time offset")
MESSAGE_IDS = _each("message_id tweet_id utterance_id comment_id msg_id uuid id post_id")
PARENTS = _each(
    "reply_to reply_to_id in_reply_to in_reply_to_id in_response_to in_response_to_tweet_id in_reply_to_status_id "
    "in_reply_to_tweet_id reply_to_message_id parent_message_id parent_message_uuid parent_comment_id parent_id "
    "parent_uuid parent"
)
# No column of these names can be a dialogue's id.
OF_ONE_MESSAGE = [
    *(*MESSAGE_IDS, *OTHER_TIMES, *OFFSETS, *names_in(SPEAKERS)),
    *_each("name end end_time duration words confidence attachments reactions model refusal reasoning_content"),
    *_each("tool_calls tool_call_id function_call public private internal deleted"),
]
