"""Keeps passwords and tokens out of everything that we print, store or send."""

import re
from urllib.parse import quote, unquote

_URL_PASSWORD = re.compile(r"(://[^:/\s]*:)(?!\$\{\w+\}@)\S+@")
# Shorter secrets would blank out ordinary words; they are still hidden where they stand in a URL.
_SHORTEST = 4
_known: set[str] = set()


def remember_secret(secret: str | None) -> None:
    if secret and len(secret) >= _SHORTEST:
        _known.update({secret, quote(secret, safe=""), unquote(secret)})


def redact_address(text: str, url: str) -> str:
    """`text` with every part of `url` hidden but a dotted host name, since any other part may be a token."""
    rest = url.partition("://")[2]
    host = re.match(r"(?:[^/?]*@)?([\w-]+(?:\.[\w-]+)+)(?:[:/?]|$)", rest)
    parts = {*re.split(r"[/?&=@:#]", rest), *re.split(r"[/?&=@:#]", unquote(rest))} - {host and host[1]}
    spellings = {spelling for part in parts if part for spelling in (part, unquote(part), quote(part, safe=""))}
    text = redact(text)
    for spelling in sorted(spellings, key=len, reverse=True):
        if len(spelling) >= _SHORTEST:
            text = text.replace(spelling, "***")
    return text


def redact(text: str) -> str:
    for secret in sorted(_known, key=len, reverse=True):
        text = text.replace(secret, "***")
    return _URL_PASSWORD.sub(r"\1***@", text)
