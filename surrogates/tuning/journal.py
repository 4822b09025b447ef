"""Finished trials in Optuna's journal storage, so that an interrupted search does not fit them again."""

import hashlib
import json
import uuid
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import numpy as np
import optuna
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage

from mixopt.surrogates.tuning.peers import STUDY
from mixopt.surrogates.tuning.scoring import Scorer, Trial


class Journal:
    """The trials of one search, by their place in it. A search is deterministic, so replaying them resumes it.

    Each run writes a file of its own and reads those of the others: none waits for a dead process's lock or
    appends to a torn line. Storage only saves time, so a file that cannot be read or written is passed over.
    """

    def __init__(self, folder: Path, scorer: Scorer, plan: object) -> None:
        key = _fingerprint(scorer, plan)
        self._path = folder / f"{key}-{uuid.uuid4().hex}.log"
        self._study: optuna.Study | None = None
        self.trials: dict[int, Trial] = {}
        with suppress(OSError):
            for path in sorted(folder.glob(f"{key}-*.log")):
                self._read(path)

    def add(self, number: int, trial: Trial) -> None:
        record = json.dumps([number, asdict(trial)])
        notes = {"record": record, "checksum": _digest(record.encode())}
        with suppress(Exception):  # Optuna raises several kinds when its file goes away
            if self._study is None:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._study = optuna.create_study(storage=_storage(self._path), study_name=STUDY)
            self._study.add_trial(optuna.trial.create_trial(value=trial.error, user_attrs=notes))

    def _read(self, path: Path) -> None:
        with suppress(Exception):  # and on damaged bytes
            for stored in optuna.load_study(storage=_storage(path), study_name=STUDY).get_trials(
                deepcopy=False
            ):
                record = stored.user_attrs["record"]
                if stored.user_attrs["checksum"] == _digest(record.encode()):
                    number, fields = json.loads(record)
                    self.trials[number] = Trial(**fields)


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
        [version(library) for library in ("mixopt", "numpy", "scipy", "scikit-learn", "optuna")],
    ]
    return _digest(repr(facts).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]
