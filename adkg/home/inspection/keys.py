"""The files in `keys`."""

import os
from pathlib import Path

from adkg.ceremony.record import Record
from adkg.errors import UsageError
from adkg.home import damage, epochs, marks, results, set_files
from adkg.home.inspection.survey import Epoch, Run, Survey
from adkg.protocols.runtime.committee import REFRESH
from adkg.protocols.runtime.events import Phase

_RESHARE = "give a fresh card (`adkg card`) to whoever plans a --reshare"


def examine(survey: Survey) -> None:
    for epoch in survey.epochs:
        with survey.noting_refusals():
            _examine_epoch(survey, epoch)
    _examine_first_records(survey)


def _examine_epoch(survey: Survey, epoch: Epoch) -> None:
    def read_record(_: Path) -> Record:
        record = epoch.record or epochs.read_record(epoch.folder)
        record.verify_contents()
        if record.epoch != epoch.number:
            raise UsageError("it is of another epoch.")
        return record

    path = results.record_path(epoch.folder)
    record = survey.read(path, read_record, _copy_the_record(epoch.name, epoch.number))
    if record and record.count > 1:
        path = set_files.keys_path(epoch.folder)
        survey.read(path, lambda _: set_files.read_whole(epoch.folder, record), set_files.COPY_KEYS)
    if record is None or epoch.is_past:
        return
    run = next((run for run in survey.runs if run.result is epoch), None)
    successor = _successor_of(survey, epoch)
    if survey.is_seated(epoch):
        _examine_share(survey, epoch, run, successor)
    survey.read(
        epoch.folder / "outcome.bin",
        lambda _: results.read_outcome(epoch.folder, record),
        "Only a rerun of its ceremony, as for a latecomer, needs it. Every member of that epoch "
        "has the same file: copy one here, or restore it from a backup.",
    )
    _examine_farewell(survey, epoch, record, run)
    _examine_marks(survey, epoch, successor)


def _copy_the_record(name: str, number: int) -> str:
    return (
        "It is public. Restore it from a backup, or save there what another member of that epoch "
        f"prints with `adkg export --format record --key {name} --epoch {number}`."
    )


def _examine_first_records(survey: Survey) -> None:
    """A record is all that a past epoch 0 leaves, so only its ceremony shows that there was one."""
    for run in survey.runs:
        report = run.report
        if not (report and report.has_share and report.epoch == 0 and run.result is None):
            continue
        numbers = [epoch.number for epoch in survey.epochs if epoch.name == report.key]
        if numbers and 0 not in numbers:
            path = results.record_path(survey.home.key_folder(report.key))
            survey.add(path, damage.MISSING, _copy_the_record(report.key, 0))


def _successor_of(survey: Survey, epoch: Epoch) -> Run | None:
    """The refresh or reshare that this epoch's share has gone into, as that ceremony shows."""
    for run in survey.runs:
        if run.previous is not epoch or run.has_retired:
            continue
        if run.card:
            has_dealt = run.has_sent and survey.has_seed(run)
        else:
            has_dealt = run.report is not None and run.report.phase is not Phase.CONNECTING
        if has_dealt or run.result:
            return run
    return None


def _examine_share(survey: Survey, epoch: Epoch, run: Run | None, successor: Run | None) -> None:
    path = epoch.folder / "share.json"
    is_there = os.path.lexists(path)
    restore = f"{damage.RESTORE_SEALED} Without one,"
    if is_there:
        restore += " move it out of the home, and"
    if run and run.has_sent and survey.has_seed(run):
        remedy = f"{run.again} works it out again from the journal. Do not abort."
    elif successor and successor.ceremony and successor.ceremony.operation == REFRESH:
        if successor.result:
            remedy = f"{restore} carry on with {successor.again}: the new share is here already."
        else:
            remedy = (
                f"{restore} give up the refresh with `adkg abort --force` on {successor.file}. "
                f"Then {_RESHARE}."
            )
    elif successor:
        remedy = f"{restore} carry on with {successor.again}, if enough other old members do."
    else:
        remedy = f"{restore} {_RESHARE}."
    if is_there:
        survey.read(path, damage.read_sealed, remedy)
    else:
        survey.add(path, "the share is missing", remedy)
    if is_there and epoch.record and (terms := epoch.record.terms).count > 1:
        # The two files belong together, so the same remedy is for both.
        remedy = remedy.replace("move it out", "move share.json out")
        path = set_files.shares_path(epoch.folder)
        survey.read(path, lambda _: set_files.read_sealed_shares(epoch.folder, terms), remedy)


def _examine_farewell(survey: Survey, epoch: Epoch, record: Record, run: Run | None) -> None:
    # The journal and the seed go only after the farewell is written. An abort takes the folder too.
    has_erased = bool(run and run.card and not run.has_sent and not survey.has_seed(run))
    has_retired = epochs.has_retired(epoch.folder)
    if not (has_retired or has_erased):
        return
    again = run.again if run else "`adkg run` on that epoch's ceremony file"
    if epoch.number and not has_retired:
        again += f", while {record.faults + 1} other members run it too,"
    survey.read(
        epoch.folder / "farewell.json",
        lambda _: results.read_farewell(epoch.folder, record),
        f"It holds no share, and the key can be used. Restore it from a backup, or {again} writes "
        "a new one. Latecomers must then be served by other members.",
    )


def _examine_marks(survey: Survey, epoch: Epoch, successor: Run | None) -> None:
    share_mark = marks.of_share(epoch.folder)
    sole_mark = marks.of_sole_successor(epoch.folder)
    expected = []
    if successor and successor.ceremony and epochs.has_share(epoch.folder):
        expected.append(share_mark)
        if successor.ceremony.sole_successor:
            expected.append(sole_mark)
        remedy = (
            f"If it is there, delete it: {successor.again} writes it again. Until then, run no "
            "other refresh or reshare."
        )
        for mark in expected:
            survey.read(mark, marks.read_required, remedy)
    if share_mark not in expected:
        remedy = "Delete it, and carry on with any refresh or reshare that this member has begun."
        survey.read(share_mark, marks.read, remedy)
    if sole_mark not in expected:
        remedy = (
            "Restore it from a backup, or leave it: this member then endorses no other sole "
            "successor of this epoch. Do not delete it."
        )
        survey.read(sole_mark, marks.read, remedy)
