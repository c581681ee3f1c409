"""Two tiny finished runs, one on recordings and one on a table, that the tests read and never change."""

import io
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import soundfile

from soundq_tf.io.writing import write_csv
from soundq_tf.rattle.regressor import RattleRegressor
from soundq_tf.recipes import rattle
from soundq_tf.simulate.seat import simulate_seat

TINY = """
folds: 3
paper_protocol: true
noise: {scored: 32, practice: 96}
dnn: {units: [16, 8], epochs: 15}
regressor: {members: 1, units: 8, epochs: 1, min_steps: 200}
"""


@dataclass(frozen=True)
class Finished:
    """A run folder, the recipe's options but for ``--out``, the input that they name, and what it printed.

    ``model`` is the regressor that the recipe fitted.
    """

    folder: Path
    options: list[str]
    source: Path
    printed: str
    model: object


def finished(home, source, *options):
    (home / "tiny.yaml").write_text(TINY)
    options = [*map(str, options), "--limit-sone", "6", "--config", str(home / "tiny.yaml")]
    watched = mock.patch.object(rattle, "train_and_show", wraps=rattle.train_and_show)
    with redirect_stdout(io.StringIO()) as printed, watched as trained:
        assert rattle.main([*options, "--out", str(home / "run")]) == 0
    return Finished(home / "run", options, source, printed.getvalue(), trained.call_args.args[0])


@pytest.fixture
def plain_runs(monkeypatch):
    """Write runs that ``soundq predict`` opens, without the slow page and exports."""
    from soundq_tf.deploy import export

    monkeypatch.setattr(export, "export_model", lambda *_: {})
    monkeypatch.setattr(RattleRegressor, "complete", lambda *_: {})


@pytest.fixture(scope="session")
def seat_files(tmp_path_factory):
    """Eight simulated seats, each a float WAV file of two microphones in pascals."""
    folder = tmp_path_factory.mktemp("seats")
    for number in range(8):
        pressure_pa = simulate_seat(number, seed=1, duration_s=2.1)[[1, 7]]
        soundfile.write(folder / f"seat{number + 1}.wav", pressure_pa.T, 48_000, "FLOAT")
    return folder


@pytest.fixture(scope="session")
def audio_run(seat_files, tmp_path_factory, own_cache):
    return finished(tmp_path_factory.mktemp("audio"), seat_files, "--audio", seat_files, "--full-scale-pa", 1)


@pytest.fixture(scope="session")
def seat_table(tmp_path_factory):
    """Forty seats of five microphones whose N10 follows the paper's equation 19, with 5 % of scatter."""
    random = np.random.default_rng(0)
    spl_db = np.repeat(random.uniform(48, 72, 40), 5) + random.normal(0, 2, 200)
    vacil = random.lognormal(-2, 0.7, 200)
    n10_sone = np.exp(-18.31) * spl_db**4.82 * vacil**-0.12 * random.lognormal(0, 0.05, 200)
    names = [(f"S{row // 5 + 1}", f"P{row % 5 + 1}") for row in range(200)]
    values = np.column_stack([spl_db, vacil, n10_sone]).round(4)
    path = tmp_path_factory.mktemp("analyser") / "seats.csv"
    header = ("seat", "microphone", "spl_db", "fluctuation_vacil", "n10_sone")
    write_csv(path, header, ((*name, *row) for name, row in zip(names, values, strict=True)))
    return path


@pytest.fixture(scope="session")
def table_run(seat_table, tmp_path_factory, own_cache):
    return finished(tmp_path_factory.mktemp("table"), seat_table, "--table", seat_table)


@pytest.fixture(scope="module", params=["new", "format 1"])
def folder(request):
    """A run on recordings."""
    if request.param == "new":
        return request.getfixturevalue("audio_run").folder
    return request.getfixturevalue("shared") / "runs_format_1" / "rattle_audio"
