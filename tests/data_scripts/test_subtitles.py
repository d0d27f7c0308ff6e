import gzip
import re

import pytest

from hf_ssn import load_dialogues
from hf_ssn.data_scripts.reading.films import spoken_text

LINES = ["I didn't see the boat come in.", "It came in with the tide.", "Then we'll sail it out again."]
EXPECTED = [LINES[:2], LINES[2:]]
SENTENCES = [
    ("01", "03", "- I didn' t see the boat come in ."),
    ("04", "05", "No ."),
    ("12", "14", "It came in with the tide ."),
    ("30", "32", "[ Gulls ] Then we 'll sail it out again ."),
]
SRT = """1
00:00:01,000 --> 00:00:03,000
<i>- I didn't see the boat
come in.</i>
<i>- It came in with the tide.</i>

2
00:00:30,000 --> 00:00:32,000
{\\an8}(GULLS) Then we'll sail it out again.
"""
VTT = "WEBVTT\n\nNOTE made for this test alone\n\n" + re.sub(r"(?<=\d),", ".", SRT).replace("2\n0", "later\n0")


def opus(sentences=SENTENCES, raw=False):
    def words(text):
        return text if raw else "".join(f"<w>{word}</w>" for word in text.split())

    times = '<time id="T1{}" value="00:00:{},000"/>'.format
    body = "\n".join(f"<s>{times('S', start)}{words(text)}{times('E', end)}</s>" for start, end, text in sentences)
    return f'<?xml version="1.0" encoding="utf-8"?>\n<document>\n{body}\n<meta><year>1999</year></meta></document>'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("1_2_3_boat.xml.gz", gzip.compress(opus().encode())),
        ("en.zip", {"OpenSubtitles/raw/en/1999/77/5.xml": opus(raw=True), "README": "About."}),
        ("boat.srt", "\ufeff" + SRT.replace("\n", " \r\n")),
        ("boat.vtt", VTT),
    ],
    ids=["first release", "later release", "srt", "vtt"],
)
def test_a_long_pause_ends_a_dialogue(write, read, name, content):
    assert [row["utterances"] for row in read(write(name, content))] == EXPECTED


def test_plain_text_has_a_dialogue_for_each_film_and_lines_of_5_to_50_words(write, read, skipped):
    path = write(
        "films.txt",
        "\n".join([LINES[0], "Four words , no more .", LINES[1], "", " ", "word " * 51, "船是跟着潮水来的。"]),
    )
    assert [row["utterances"] for row in read(path, format="film-text")] == [LINES[:2], ["船是跟着潮水来的。"]]
    assert skipped(path, format="film-text") == {
        "films.txt, line 2": "a subtitle of under 5 words",
        "films.txt, line 6": "a subtitle of over 50 words",
    }


@pytest.mark.parametrize("layout", ["en/Drama/1999/{film}_{copy}_9_title.xml", "en/1999/{film}/{copy}.xml"])
def test_a_film_has_one_split_and_no_dialogue_has_two(write, read, layout):
    files = {}
    for film in range(60):
        for copy in range(2):
            sentences = [("01", "02", f"Take boat {film} to dock {copy} ."), ("30", "31", LINES[1])]
            files[layout.format(film=film, copy=copy)] = opus(sentences)
    rows = read(write("en.zip", files))
    assert len({row["split"] for row in rows}) > 1
    assert len({(row["meta"]["film"], row["split"]) for row in rows}) == 60
    assert len({row["split"] for row in rows if row["utterances"] == LINES[1:2]}) == 1


def test_noise_is_cleaned():
    assert spoken_text("<i>- I' il ask my co- worker &amp; see . </ i> ♪") == "I'll ask my co-worker & see."


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xml", opus()[:-30], "line 7: the XML is broken"),
        ("a.xml", '<!DOCTYPE d [\n<!ENTITY e "word">]><d><s>&e;</s></d>', "line 2: XML entities"),
        ("a.xml", "<a>" * 101, "line 1: nested beyond"),
        ("a.txt", "\n".join(LINES), "not a chat in any known form.*--format film-text"),
        ("a.xml", "<chat/>", "expected OPUS subtitles"),
        ("a.srt", SRT.replace("00:00:32,000", "soon"), "line 7: a cue's timing is broken"),
        ("a.srt", SRT.replace("tide", "прилив").encode("cp1251"), "line 5: .*Save the file as UTF-8"),
    ],
    ids=range(7),
)
def test_bad_subtitles_are_refused(write, name, content, message):
    with pytest.raises(ValueError, match=rf"{name}.*{message}"):
        load_dialogues(write(name, content))


@pytest.mark.parametrize(
    ("name", "films"),
    [
        ("OpenSubtitles", 40),
        ("later_xml", 2),
        ("films.txt.gz", 250),
        ("sintel_en.srt", 1),
        ("elephantsdream.captions.en.vtt", 1),
    ],
)
def test_real_subtitles_keep_their_films_and_lose_their_markup(real_data, read, name, films):
    rows = read(real_data / "opensubtitles" / name)
    assert len({row["meta"]["film"] for row in rows}) == films
    assert not [text for row in rows for text in row["utterances"] if re.search(r"</? ?i>|-->|n' t\b|^- | \?$", text)]


@pytest.mark.parametrize(
    "text", ["S'il vous plaît, qu'il vienne", "The kids' pre- and post-war ASP.NET and .NET books"]
)
def test_normal_text_is_left_alone(text):
    assert spoken_text(text) == text


def test_a_cue_keeps_a_last_line_that_is_a_number(write, read):
    cue = "WEBVTT\n\n00:01.000 --> 00:02.000\n \nThe way from A --> B is\n42\n"
    assert read(write("a.vtt", cue))[0]["utterances"] == ["The way from A --> B is 42"]
