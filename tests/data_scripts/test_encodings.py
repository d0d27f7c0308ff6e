import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_ssn.data_scripts.io import encodings

WESTERN = [
    "café",
    "It’s £5",
    "Grüße",
    "¿Qué tal, señor?",
    "“so” – naïve…",
    "Não, coração",
    "€5",
    "Åsa på ön",
    "½ × 20°",
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", WESTERN)
def test_a_short_file_is_not_garbled(load, encoding, text):
    assert load("a.csv", f"chat\ttext\r\n1\t{text}\r\n".encode(encoding))[1] == [[f"A: {text}"]]


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1))
def test_utf_8_is_always_taken_for_utf_8(text):
    assert encodings.encoding_of(io.BytesIO(text.encode())) == "utf_8"


@pytest.mark.parametrize(("encoding", "text"), [("utf-8", "😊é"), ("utf-16", "😊é"), ("cp1252", "é ")])
@pytest.mark.parametrize("shift", range(6))
def test_the_sample_may_end_anywhere_in_a_long_file(encoding, text, shift):
    content = (whole := "a" * (70_000 + shift) + f"{text}ab" * 30_000).encode(encoding)
    assert content.decode(encodings.encoding_of(io.BytesIO(content))) == whole


@pytest.mark.parametrize(
    "content",
    [
        "Привет".encode("cp1251"),
        "こんにちは".encode("cp932"),
        "Zażółć".encode("cp1250"),
        "café ".encode() + b"\xe9",
        b"a\0b",
    ],
)
def test_another_encoding_or_a_mixture_is_refused(load, content):
    with pytest.raises(ValueError, match=r"a\.csv, line 2: .*ave the file as UTF-8"):
        load("a.csv", b"chat,text\n1," + content)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_filter_keeps_the_encoding(save, keep, encoding):
    source = save("a.csv", "chat,text\r\n1,café\r\n1,Oui\r\n2,Non\r\n".encode(encoding))
    assert keep(source, [True, False], "kept.csv").read_bytes() == "chat,text\r\n1,café\r\n1,Oui\r\n".encode(encoding)
