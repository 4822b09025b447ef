"""Finished trials in Optuna's journal storage, so that an interrupted search does not fit them again."""

import hashlib
import json
import logging
import uuid
from dataclasses import asdict, fields
from glob import glob
from importlib.metadata import version
from pathlib import Path

import numpy as np
import optuna
from optuna.exceptions import OptunaError
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage

from mixopt.surrogates.tuning.peers import STUDY
from mixopt.surrogates.tuning.scoring import Scorer, Trial

# What the file system raises, and Optuna on damaged records or a file that goes away.
_UNUSABLE = (OSError, ValueError, LookupError, TypeError, RuntimeError, AssertionError, OptunaError)
_log = logging.getLogger(__name__)


class Journal:
    """The trials of one search, by their place in it. A search is deterministic, so replaying them resumes it.

    Each run writes a file of its own and reads those of the others: none waits for a dead process's lock or
    appends to a torn line. Storage only saves time, so an unusable file is logged and passed over.
    """

    def __init__(self, folder: Path, scorer: Scorer, plan: object) -> None:
        key = _fingerprint(scorer, plan)
        self._path: Path | None = folder / f"{key}-{uuid.uuid4().hex}.log"
        self._study: optuna.Study | None = None
        self.trials: dict[int, Trial] = {}
        for name in sorted(glob(f"{key}-*.log", root_dir=folder)):  # empty if the folder cannot be listed
            try:
                self._read(_storage(folder / name))
            except _UNUSABLE as error:
                _log.warning(
                    "The tuning journal %s cannot be read, and may be deleted: %r", folder / name, error
                )

    def add(self, number: int, trial: Trial) -> None:
        if self._path is None:
            return
        record = json.dumps([number, asdict(trial)])
        notes = {"record": record, "checksum": _digest(record.encode())}
        try:
            if self._study is None:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._study = optuna.create_study(storage=_storage(self._path), study_name=STUDY)
            self._study.add_trial(optuna.trial.create_trial(value=trial.error, user_attrs=notes))
        except _UNUSABLE as error:
            _log.warning(
                "The tuning journal %s cannot be written, so trials are not kept: %r", self._path, error
            )
            self._path = None

    def _read(self, storage: JournalStorage) -> None:
        for name in optuna.get_all_study_names(storage):  # none, while another run is starting its file
            for stored in optuna.load_study(storage=storage, study_name=name).get_trials(deepcopy=False):
                record = stored.user_attrs["record"]
                if stored.user_attrs["checksum"] != _digest(record.encode()):
                    raise ValueError("a trial does not match its checksum")
                number, state = json.loads(record)
                self.trials[number] = Trial(**state)


def _storage(path: Path) -> JournalStorage:
    return JournalStorage(JournalFileBackend(str(path), JournalFileOpenLock(str(path))))


def _fingerprint(scorer: Scorer, plan: object) -> str:
    """Changes with anything that could change a trial."""
    samples = scorer.samples
    arrays = [samples.X, samples.y, samples.groups, *(rows for fold in scorer.folds for rows in fold)]
    facts = [
        [(array.shape, _digest(np.ascontiguousarray(array).tobytes())) for array in arrays],
        [value for value in vars(samples).values() if not isinstance(value, np.ndarray)],
        (scorer.model, sorted(scorer.fixed.items()), scorer.counts, scorer.loss, scorer.seed, plan),
        [field.name for field in fields(Trial)],
        [version(library) for library in ("mixopt", "numpy", "scipy", "scikit-learn", "optuna")],
    ]
    return _digest(repr(facts).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]
