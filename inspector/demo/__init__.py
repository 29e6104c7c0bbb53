"""Lays out a folder for the demo: the simulated plant, and the example config pointed at it."""

import shutil
from collections.abc import Callable
from datetime import datetime, tzinfo
from pathlib import Path

from inspector.config import Config, load_config
from inspector.core.errors import ConfigError, InspectorError
from inspector.core.resources import resource
from inspector.demo.simulation import simulate_plant

_OURS = ("config.yaml", "plant.db", "history.db", "reports")


def set_up_demo(folder: Path, clock: Callable[[tzinfo], datetime]) -> tuple[Config, datetime]:
    """Writes the demo's plant and config, and returns the config and its time. Replaces only an earlier demo."""
    settings = resource("config.yaml").read_text(encoding="utf-8").replace("demo/plant.db", "plant.db")
    config_path = folder / "config.yaml"
    try:
        in_the_way = [folder / name for name in _OURS if (folder / name).exists()]
        # A demo config that has been edited may by now be watching a real plant.
        if in_the_way and not (config_path.is_file() and config_path.read_bytes() == settings.encode()):
            raise ConfigError(
                f"{in_the_way[0]} is not as the demo left it, so it will not be replaced. "
                "Name another folder: inspector demo FOLDER"
            )
        (folder / "history.db").unlink(missing_ok=True)
        shutil.rmtree(folder / "reports", ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
        config_path.write_bytes(settings.encode())
        config = load_config(config_path)
        now = clock(config.zone)
        simulate_plant(folder / "plant.db", now)
    except OSError as error:
        raise InspectorError(f"Cannot write the demo to {folder}: {error.strerror}. Name another folder.") from None
    return config, now
