"""Which encoding a user's text file is in."""

from charset_normalizer import from_bytes

# What plants' programs write. Given every code page, a lone ü can read as a letter of some old DOS alphabet.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp949", "cp932", "gb18030", "cp950", "cp1252"]


def encoding_of(content: bytes) -> str | None:
    # The library ranks by likeness to prose, which a table is not. Bytes that fit UTF-8 do not do so by chance.
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False)
    return min((match.encoding for match in matches), key=lambda name: name != "utf_8", default=None)
