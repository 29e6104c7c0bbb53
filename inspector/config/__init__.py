"""The config file: what it may say, and how it is read."""

from inspector.config.load import load_config, parse_config
from inspector.config.model import Config, Truth
from inspector.config.source import Source, TruthFrom, Words

__all__ = ["Config", "Source", "Truth", "TruthFrom", "Words", "load_config", "parse_config"]
