"""The report folder. Files are written aside first and renamed at the end, so a reader never meets half a dashboard."""

import json
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from inspector.core.errors import InspectorError

# Lists the files that we wrote and may therefore remove, each with a stamp of what it was drawn from.
_MANIFEST = ".inspector-pages.json"
_REMOVABLE = re.compile(r"(lines|alerts|data)/[a-z0-9-]+\.(html|csv)")
_UNFINISHED = ".inspector-{}.tmp"


@dataclass
class Staging:
    root: Path
    before: dict[str, str] = field(default_factory=dict)
    stamps: dict[str, str] = field(default_factory=dict)
    moves: list[tuple[Path, Path]] = field(default_factory=list)

    def write(self, name: str, text: str, stamp: str = "", for_good: bool = False) -> None:
        """A file that is `for_good` is never drawn again, so it is forced to disk before it gets its name."""
        target = self.root / name
        target.parent.mkdir(parents=True, exist_ok=True)
        unfinished = self.root / _UNFINISHED.format(secrets.token_hex(8))
        self.moves.append((unfinished, target))
        with unfinished.open("xb") as file:
            file.write(text.encode())
            if for_good:
                file.flush()
                os.fsync(file.fileno())
        if _REMOVABLE.fullmatch(name):
            self.stamps[name] = stamp

    def keep(self, name: str, stamp: str) -> bool:
        """Keeps a page, and the files named after it, if it was drawn from the same facts."""
        if not (stamp and self.before.get(name) == stamp and (self.root / name).is_file()):
            return False
        self.stamps |= {other: stamp for other, own in self.before.items() if own == stamp}
        return True


@contextmanager
def _staged(root: Path, advice: str) -> Iterator[Staging]:
    staging = Staging(root)
    try:
        yield staging
        for unfinished, target in staging.moves:
            unfinished.replace(target)
    except OSError as error:
        raise InspectorError(f"Cannot write to {root}: {error.strerror or error}. {advice}") from None
    finally:
        for unfinished, _ in staging.moves:
            with suppress(OSError):
                unfinished.unlink()


@contextmanager
def publishing(root: Path) -> Iterator[Staging]:
    """Files appear in the order written. Those of ours that were neither written nor kept are removed."""
    advice = "Check `reports.folder`, its permissions and the free disk space. The last pages are still there."
    with _staged(root, advice) as staging:
        for leftover in root.glob(_UNFINISHED.format("*")):
            leftover.unlink(missing_ok=True)
        with suppress(FileNotFoundError, ValueError, TypeError):
            staging.before = dict(json.loads((root / _MANIFEST).read_bytes()))
        yield staging
        staging.write(_MANIFEST, json.dumps(staging.stamps, sort_keys=True))
        staging.moves.insert(-1, staging.moves.pop())
    for name in staging.before.keys() - staging.stamps.keys():
        if _REMOVABLE.fullmatch(name):
            with suppress(OSError):
                (root / name).unlink()


def write_page(path: Path, text: str) -> None:
    with _staged(path.parent, "Check --out, its permissions and the free disk space.") as staging:
        staging.write(path.name, text)
