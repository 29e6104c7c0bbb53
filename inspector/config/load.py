"""Reads a config file, and words its mistakes for the person who typed it."""

import os
import re
from collections.abc import Collection, Hashable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from inspector.config.model import Config
from inspector.core.encoding import encoding_of
from inspector.core.errors import ConfigError
from inspector.core.secrets import remember_secret

MAX_BYTES = 1_000_000
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_NAME = re.compile(r"PASS|PWD|PW\b|SECRET|TOKEN|KEY", re.IGNORECASE)
_ADDRESSES = [
    f"{section}.{key}" for section in ("source", "source.truth_from") for key in ("url", "table", "query", "files")
]
_NOT_FOR_HISTORY = (*_ADDRESSES, "alerts.channels", "heartbeat")
_PLAIN_WORDS = {
    "missing": "is required",
    "model_type": "should hold keys and values",
    "dict_type": "should hold keys and values",
    "tuple_type": "should be a list, like [a, b]",
    "string_type": "should be one piece of text",
}


class _TextLoader(yaml.SafeLoader):
    """Leaves every value as text. YAML 1.1 would read 22:00 as 1320, NO as false and 010 as 8."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    yaml_constructors = {
        tag: construct
        for tag, construct in yaml.SafeLoader.yaml_constructors.items()
        if tag is None or tag.endswith((":null", ":str", ":seq", ":map"))
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"'{key.value}' is set twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def load_config(path: str | Path = "config.yaml", history_only: bool = False) -> Config:
    """The config in a file. With `history_only`, the variables of the source and the channels need not be set."""
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ConfigError(f"{path} is over 1 MB, which is too large for a config. Check --config.")
        content = path.read_bytes()
        # Text copied from a web page or a mail is indented with no-break spaces.
        settings = yaml.load(content.decode(encoding_of(content) or "utf-8").replace("\xa0", " "), _TextLoader)
    except FileNotFoundError:
        raise ConfigError(f"There is no {path}. Name a config with --config, or write one: inspector init") from None
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        # The error's own text quotes the line, which may hold a password.
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ConfigError(
            f"{path}{line}: {error.problem}. Indent with spaces, and put quotes around a value that holds "
            "any of : # * % { [ (single quotes around a Windows path)."
        ) from None
    except (yaml.YAMLError, ValueError, RecursionError):
        raise ConfigError(f"{path} cannot be read as YAML text. Save it as UTF-8.") from None
    if not isinstance(settings, dict):
        raise ConfigError(f"{path} holds no settings. It needs `timezone`, `shifts` and `source`.")
    try:
        return parse_config(expand(settings, _NOT_FOR_HISTORY if history_only else ()), path.resolve().parent)
    except RecursionError:
        raise ConfigError(f"{path}: a YAML alias refers to itself.") from None
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def parse_config(settings: Mapping[str, Any], folder: Path) -> Config:
    try:
        config = Config.model_validate(settings)
    except ValidationError as error:
        raise ConfigError("\n".join(map(_explain, error.errors()[:5]))) from None
    config._folder = folder
    return config


def _explain(error: ErrorDetails) -> str:
    key = ".".join(str(part) for part in error["loc"] if part != "[key]").replace("truth_from.0", "truth_from")
    problem = _PLAIN_WORDS.get(error["type"]) or error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    ending = "" if problem.endswith((".", "?")) else "."
    return f"{key}: {problem}{ending}" if key and not problem.startswith(f"{key}.") else problem + ending


def expand(value: Any, optional: Collection[str] = (), key: str = "") -> Any:
    """Fills in ${NAME} after parsing, so that no character in a password can change the YAML.

    Under the keys in `optional`, a name that is not set stays as it stands.
    """
    if isinstance(value, dict):
        keys = {name: key if key in optional else f"{key}.{name}".lstrip(".") for name in value}
        return {name: expand(item, optional, keys[name]) for name, item in value.items()}
    if isinstance(value, list):
        return [expand(item, optional, key) for item in value]
    if not isinstance(value, str):
        return value
    return _VARIABLE.sub(lambda m: m[0] if key in optional and m[1] not in os.environ else _variable(m), value)


def _variable(match: re.Match[str]) -> str:
    name, before, after = match[1], match.string[: match.start()], match.string[match.end() :]
    if name not in os.environ:
        raise ConfigError(f"the environment variable {name} is not set. Set it, or remove ${{{name}}}.")
    value = os.environ[name]
    if _SECRET_NAME.search(name):
        remember_secret(value)
    in_login = re.fullmatch(r"[\w+]+://[^/@]*", before) and re.match(r"[^/?]*@", after)
    return quote(value, safe="") if in_login else value
