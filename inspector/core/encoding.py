"""Which encoding a user's text file is in."""

from collections.abc import Collection

from charset_normalizer import from_bytes

# What plants' programs write. Given every code page, a lone ü can read as a letter of some old DOS alphabet.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp949", "cp932", "gb18030", "cp950", "cp1252"]


def encoding_of(content: bytes) -> str | None:
    return next(iter(encodings_of(content)), None)


def encodings_of(content: bytes, expected: Collection[str] = ()) -> list[str]:
    """The encoding that the library ranks first, with any that it cannot tell from it.

    It ranks by likeness to prose, which a table is not. So only those count that give the most `expected` words.
    """
    matches = list(from_bytes(content, cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False))
    # Bytes that fit UTF-8 do not do so by chance.
    if any(match.encoding == "utf_8" for match in matches):
        return ["utf_8"]
    telling = {word.casefold() for word in expected if not word.isascii()}
    found = [sum(map(str(match).casefold().__contains__, telling)) for match in matches]
    best = [match for match, words in zip(matches, found, strict=True) if words == max(found)]
    return [match.encoding for match in best if (match.chaos, match.coherence) == (best[0].chaos, best[0].coherence)]
