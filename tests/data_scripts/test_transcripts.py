"""Text that names its speakers, and meetings' captions."""

import pytest

TURNS = [("Ann Lee", "Any bikes left?"), ("Ben", "Yes"), ("Ben", "Two: red and blue."), ("Ann Lee", "Good.")]
CHAT = [f"{speaker}: {text}" for speaker, text in TURNS]


@pytest.mark.parametrize(
    "turn",
    [
        "{who}: {text}\n",
        "{who}: {text}\n\n",
        "{who}:\n{text}\n\n",
        "{who}：{text}\r\n",
        "**{who}:** {text}\n\n",
        "[00:0{n}:10] {who}: {text}\n",
        "{who} (9:0{n} AM): {text}\n",
        "2024-03-14 09:0{n}:00 {who}: {text}\n",
        "09:0{n}:00\t From {who} to Everyone:\n\t{text}\n",
        "{who}  0:0{n}\n{text}\n\n",
        "[14/03/2024 09:0{n}] {who}\n{text}\n\n",
    ],
)
def test_a_transcript_loads_in_any_layout(load, turn):
    text = "".join(turn.format(who=who, text=text, n=n) for n, (who, text) in enumerate(TURNS))
    assert load("call.txt", text) == ("transcript", [CHAT])


def test_headings_and_asides_are_no_turns_and_long_turns_keep_their_lines(load):
    text = "Shop\nDate: Monday\n\nAnn: Bikes?\n[phone rings]\nBen: We have:\n- red\nNote: no bells\n"
    text += "Ann: Good.\nBen: Bye."
    assert load("call.txt", text)[1] == [
        ["Ann: Bikes?", "Ben: We have:\n- red\nNote: no bells", "Ann: Good.", "Ben: Bye."]
    ]


@pytest.mark.parametrize(
    ("within", "between"), [("\n", "\n\n"), ("\n\n", "\n\n\n"), ("\n\n", "\n\n---\n\n"), ("\n", "\nChat 2\n")]
)
def test_a_file_may_hold_several_dialogues(load, within, between):
    assert load("calls.txt", between.join([within.join(CHAT)] * 2))[1] == [CHAT, CHAT]


def test_a_bot_s_transcript_has_no_system_turn_and_keeps_a_blank_reply(load):
    text = (
        "System: Be brief.\nUser: Bikes?\nAssistant: <think>Hm.</think> Two.\n\nBoth red.\nUser: Price?\nAssistant:\n"
    )
    assert load("chat.log", text)[1] == [
        ["User: Bikes?", "Assistant: Two.\n\nBoth red.", "User: Price?", "Assistant: "]
    ]


@pytest.mark.parametrize(
    ("name", "cue"),
    [
        ("teams.vtt", "id/{n}\n{time}\n<v {who}>{text}</v>"),
        ("styled.vtt", "{time} align:start\n<v.loud {who}><00:00:01.000><c>{text}</c><00:00:02.000>"),
        ("zoom.vtt", "{n}\n{time}\n{who}: {text}"),
        ("webex.vtt", '{n} "{who}" (7)\n{time}\n{text}'),
        ("meet.srt", "{n}\n{time}\n({who})\n{text}"),
        ("whisper.srt", "{n}\n{time}\n[{who}]: {text}"),
        ("saved.txt", "{n}\n{time}\n>> {who}: {text}"),
    ],
)
def test_a_meeting_keeps_its_speakers_and_short_answers(load, name, cue):
    times = (f"00:0{n}:01.000 --> 00:0{n}:03.000" for n in range(4))
    cues = [cue.format(n=n, time=next(times), who=who, text=text) for n, (who, text) in enumerate(TURNS)]
    assert load(name, "WEBVTT\n\n" * name.endswith("vtt") + "\n\n".join(cues)) == ("captions", [CHAT])


def test_a_cue_s_markup_goes_and_its_text_stays(load):
    cues = [
        "NOTE from 00:01.000 to 00:02.000",
        "00:01.000 --> 00:02.000\n<v Ann>x &lt; y and\ny &gt; z</v> "
        "<v Ben>un<i>believ</i>able <ruby>漢<rt>kan</rt></ruby>",
        "00:03.000 --> 00:04.000\nreally",
        "00:05.000 --> 00:06.000\n[laughter]",
    ]
    assert load("a.vtt", "\n\n".join(["WEBVTT", *cues]))[1] == [
        ["Ann: x < y and y > z", "Ben: unbelievable 漢", "Ben: really"]
    ]
    film = "WEBVTT\n\n00:01.000 --> 00:02.000\nSo <00:01.100>x &lt; y <00:01.500>and y &gt; z, un<i>believ</i>able"
    assert load("film.vtt", film) == ("subtitles", [["A: So x < y and y > z, unbelievable"]])


@pytest.mark.parametrize(
    "text", ["Dear all,\nNote: we close at six.\nThanks", "Name: Ann\nCity: Ely\nAge: 7\nPet: cat\nJob: none\n"]
)
def test_other_text_is_refused(load, text):
    with pytest.raises(ValueError, match="not a chat in any known form"):
        load("notes.txt", text)
