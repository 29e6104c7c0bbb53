"""Shows the figures of each station, and finds what in its truth and verdicts would make them wrong."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from inspector.analysis.blind_parts import blind_parts
from inspector.analysis.slice_tallies import SliceTallies
from inspector.analysis.snapshot import Snapshot
from inspector.config import Config
from inspector.config.setting_types import one_of
from inspector.core.codes import DEFECT, UNVERIFIED
from inspector.core.errors import suggest
from inspector.core.finding import Watched
from inspector.intake.score_clues import ScoreGap
from inspector.onboarding.check_names import is_near
from inspector.onboarding.cutoff import implied_cutoff
from inspector.onboarding.items import Heading, Items, Problem
from inspector.onboarding.meanings import is_defect_type
from inspector.onboarding.scoring import catches_by_type
from inspector.reports.audit_parts import upper_bound
from inspector.text.formats import count, percent, place_name

# Judgements: fewer audits, escapes, or defects of one type, than these show nothing.
_FEW_AUDITS, _FEW_ESCAPES, _FEW_DEFECTS = 30, 3, 10
# A judgement: no threshold in use rejects this share of a station's units.
_NEARLY_ALL = 0.95
_EVEN = "Audited passes score like the other passes{}, as a random sample would."
_UNEVEN = "Some passes are audited harder than others{}. Each part is weighed by its own audited share."


def truth_by_station(snapshot: Snapshot, is_whole: bool, stored_types: Collection[str]) -> Items:
    """`is_whole` says that the snapshot holds all of the source. `stored_types` are the history's defect types."""
    config = snapshot.config
    selection = snapshot.select(by=["defect_type"])
    yield Heading("Truth")
    yield _figures(selection, ["line", "station"] if config.source.columns.station else ["line"])
    if not selection.tallies["verified"].any():
        yield "No unit has a truth yet. Until some do, only the reject rate is watched."
    sound: dict[str, list[str]] = {_EVEN: [], _UNEVEN: []}
    for (line, station), units in _scored_units(selection).groupby(["line", "station"], observed=True):
        watched = Watched(str(line), str(station))
        if watched not in snapshot.biased_audits and not config.is_retired(*watched):
            yield from _cutoff(units, watched, config)
            for remark in _audit(units[units["rejected"] == 0], watched, config):
                if remark is _EVEN or remark is _UNEVEN:
                    sound[remark].append(" ".join(filter(None, watched)))
                else:
                    yield remark
    for remark, places in sound.items():
        if places:
            yield remark.format(f" on {', '.join(places)}" if any(places) else "")
    if blind := blind_parts(snapshot, selection.tallies):
        yield Problem(upper_bound(blind, with_place=True))
    if config.source.has("defect_type"):
        yield from _predicted_types(selection.tallies, config)
        yield from _foreign_types(selection.tallies, config)
        yield from _sought_types(selection.tallies, config, is_whole, stored_types)


def _figures(selection: SliceTallies, keys: list[str]) -> pd.DataFrame:
    def share(part: int, whole: int) -> str:
        return f"{part:,} ({percent(part / whole)})" if whole else "0"

    # Defects that are another station's were checked too, though they are in no cell of the matrix.
    tallies = selection.tallies
    checked = (tallies["verified"] * (tallies["rejected"] > 0)).groupby([tallies[key] for key in keys], observed=True)
    groups = selection.counts(keys).join(checked.sum().rename("checked"), on=keys)
    return pd.DataFrame(
        {
            **{key: group[key] or "(all)" for key in keys},
            "units": group["units"],
            "rejected": share(group["rejected"], group["units"]),
            "rejects checked": share(group["checked"], group["rejected"]),
            "passes checked": share(group["verified"] - group["checked"], group["units"] - group["rejected"]),
            "caught": group["tp"],
            "escapes": group["fn"],
            "recall": group["status"] if pd.isna(group["recall"]) else percent(group["recall"]),
        }
        for group in groups.to_dict("records")
    )


def _scored_units(selection: SliceTallies) -> pd.DataFrame:
    """One row for each unit that has a score, with what its tally says of it."""
    tallies = selection.tallies[["line", "station", "start", "rejected", "truth", "audited", "prompted", "uneven"]]
    parts = selection.scores(np.arange(len(tallies)), np.ones(len(tallies)))
    units = [tallies.take(part.groups.repeat(part.lengths)).assign(score=part.values) for part in parts]
    return pd.concat(units or [tallies[:0]], ignore_index=True)


def _audit(passes: pd.DataFrame, watched: Watched, config: Config) -> Items:
    """_EVEN if the audit looks even: where it is weighed so, its passes should score like the others of their shift."""
    if config.truth_for(watched.line).unverified_passes in ("good", "unknown"):
        return
    name = place_name(*watched) or "The line"
    if passes["uneven"].any():
        yield _UNEVEN
    passes = passes[~passes["prompted"] & ~passes["uneven"]]
    passes = passes.assign(audited=(passes["audited"] > 0).astype(np.int8))
    shifts = (shift for _, shift in passes.groupby("start"))
    gap = sum((ScoreGap.of(shift["score"].to_numpy(), shift["audited"].to_numpy()) for shift in shifts), ScoreGap())
    all_checked = (passes["truth"] != UNVERIFIED).all()
    if gap.direction and not all_checked:
        yield Problem(
            f"{name}: its audited passes score {'more' if gap.direction > 0 else 'less'} like defects "
            "than its other passes, and are too few to be weighed by score, so recall would be wrong. Mark a random "
            "audit with `truth_source` and `truth.audit`, or set `truth.unverified_passes`."
        )
    elif gap.weight and passes["audited"].sum() >= _FEW_AUDITS:
        yield _EVEN
    elif passes["audited"].any() and not all_checked:
        yield f"{name}: there are too few scored audits to tell whether they are a random sample."


def _cutoff(units: pd.DataFrame, watched: Watched, config: Config) -> Items:
    name, scale = place_name(*watched) or "The line", config.scale_for(watched.station)
    key = f"stations.{watched.station}.threshold" if watched.station else "source.threshold"
    rejected, scores = (units["rejected"].to_numpy() > 0).astype(np.int8), units["score"].to_numpy()
    if not config.source.columns.verdict:
        if len(units) >= _FEW_AUDITS and rejected.mean() >= _NEARLY_ALL:
            low, high = sorted(scale.convert(np.array([scores.min(), scores.max()])))
            yield Problem(
                f"{name}: the threshold rejects {percent(rejected.mean())} of its units, whose scores run from "
                f"{low:.4g} to {high:.4g}. Set `{key}` to the score at which it rejects."
            )
    elif config.cutoff_for(watched.station) is None:
        cutoff = implied_cutoff(scores, rejected, units["truth"].to_numpy())
        if cutoff and cutoff.overwritten:
            yield Problem(
                f"{name}: {cutoff.against:,} verdicts contradict a cut-off of {scale.convert(cutoff.score):g} only to "
                "agree with the truth, as when operators overwrite them, which hides the classifier's errors. Map the "
                f"column that holds the first verdict, or set `{key}` and leave `verdict` out."
            )


def _predicted_types(tallies: pd.DataFrame, config: Config) -> Items:
    typed = tallies["defect_type"].isin(list(filter(is_defect_type, tallies["defect_type"].unique())))
    escapes, false_calls = tallies["fn"], tallies["rejected"] * (tallies["truth"] != DEFECT)
    if escapes.sum() >= _FEW_ESCAPES and not escapes[typed].any() and false_calls[typed].sum() > false_calls.sum() / 2:
        yield Problem(
            f"In '{config.source.column_for('defect_type')}', rejects have a type whether or not they are defects, and "
            f"none of {escapes.sum():,} escapes has one. So it is the model's own code, and every type would read "
            "100%. As `defect_type`, name the column that a check fills in, or leave it out."
        )


def _foreign_types(tallies: pd.DataFrame, config: Config) -> Items:
    """A problem for each station with no `looks_for` that is blamed for types which only others catch."""
    defects = tallies[(tallies["truth"] == DEFECT) & (tallies["defect_type"] != "")]
    for name, own in catches_by_type(defects).groupby("station", observed=True):
        foreign, station = own[own["foreign"] & (own["seen"] >= _FEW_DEFECTS)], config.station(str(name))
        escapes = defects["fn"][
            (defects["station"] == name) & defects["defect_type"].isin(foreign["defect_type"])
        ].sum()
        if escapes and station.looks_for is None and not station.retired:
            yield Problem(
                f"{place_name(None, str(name))} hardly ever catches {', '.join(foreign['defect_type'])}, as another "
                f"station does, and has {count(escapes, 'escape')} of those counted against it. List the types that "
                f"it is meant to catch in `stations.{name}.looks_for`."
            )


def _sought_types(tallies: pd.DataFrame, config: Config, is_whole: bool, stored_types: Collection[str]) -> Items:
    """The types in `looks_for` that no defect has. One may be rare, unless the station catches an unlisted one."""
    defects = tallies[(tallies["truth"] == DEFECT) & (tallies["defect_type"] != "")]
    is_sought = one_of(kind for station in config.stations.values() for kind in station.looks_for or ())
    seen = sorted({*defects["defect_type"].unique(), *stored_types})
    unlisted = sorted(kind for kind in seen if not is_sought(kind))
    for name, station in config.stations.items():
        catches = defects[(defects["station"] == name) & (defects["rejected"] > 0)]
        caught = catches.groupby("defect_type", observed=True)["units"].sum()
        absent = [kind for kind in station.looks_for or () if seen and not one_of(seen)(kind)]
        catches_others = is_whole and caught[caught.index.isin(unlisted)].sum() >= _FEW_ESCAPES
        for kind in absent:
            text = f"`stations.{name}.looks_for`: no defect read is a '{kind}'. {suggest(kind, unlisted or seen)}"
            is_typo = is_near(kind, seen) or catches_others or (is_whole and absent == list(station.looks_for or ()))
            yield Problem(text) if is_typo else text
    if shared := tallies["shared_escapes"].sum() * any(station.looks_for for station in config.stations.values()):
        yield f"{count(shared, 'escape')} had no type that their station looks for, and count against it."
