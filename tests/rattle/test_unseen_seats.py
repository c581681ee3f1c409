"""Nothing of a held-out seat, or of its background, reaches the model that rates it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

import soundq_tf as sq
from soundq_tf.errors import InputError
from soundq_tf.evaluation.dataset import with_column
from soundq_tf.evaluation.folds import grouped_folds
from soundq_tf.evaluation.workspace import Workspace
from soundq_tf.rattle.backgrounds import split_backgrounds
from soundq_tf.rattle.mixing import NoiseSegment
from soundq_tf.rattle.seat_names import seats_by_name
from soundq_tf.rattle.seats import clean_recordings, copies_grouped
from soundq_tf.rattle.settings import DnnSettings, NoiseSettings, RegressorSettings
from soundq_tf.simulate.seat import simulate_seat

FOLDS, SEED = 3, 4
SIDES = ("front", "back", "top", "rail", "headrest")


@pytest.fixture(scope="module")
def model(tmp_path_factory, own_cache):
    """A tiny model with three recorded backgrounds, and a copy of the first."""
    folder = tmp_path_factory.mktemp("noise")
    for number in range(4):
        noise = np.random.default_rng(number % 3).uniform(-0.5, 0.5, 66_000)
        soundfile.write(folder / f"hall{number}.wav", noise, 44_100)
    return sq.RattleRegressor(
        folds=FOLDS,
        seed=SEED,
        backgrounds=folder,
        inputs=("spl_db", "sharpness_acum", "sii"),
        select_inputs=2,
        noise=NoiseSettings(scored=14, practice=14),
        dnn=DnnSettings(units=(16, 8), epochs=30, patience=2),
        regressor=RegressorSettings(members=1, units=8, min_steps=20),
    )


@pytest.fixture(scope="module")
def measured(model):
    """Six seats, and a copy of the first."""
    seats = [sq.Recording(simulate_seat(n % 6, 2, 1)[0], 48_000, f"seat{n}.wav") for n in range(7)]
    return model.prepare(seats)


def test_a_copy_of_a_recording_is_not_an_unseen_seat(measured):
    assert len(set(measured.X["seat"])) == 7
    assert measured.groups[0] == measured.groups[-1] != measured.groups[2]


def test_no_fold_is_scored_on_a_background_that_it_learnt_from(measured):
    noise = measured.X["noise"].to_numpy()
    assert set(noise) == {"hall0.wav", "hall1.wav", "hall2.wav"}
    for fold in grouped_folds(measured.groups, FOLDS, SEED):
        assert not set(noise[fold.test]) & set(noise[fold.train])


def test_one_background_is_cut_into_a_segment_for_each_fold(caplog):
    hall = NoiseSegment("hall", Path("hall.npy"), 0, 90_000)
    split = split_backgrounds([hall], 3, "recordings", seed=0)
    assert [(part.start, part.stop) for (part,) in split] == [(0, 30_000), (30_000, 60_000), (60_000, 90_000)]
    assert "say nothing of another" in caplog.text
    with pytest.raises(InputError, match="too short to share among 5 folds"):
        split_backgrounds([hall], 5, "stretches", seed=0)


@pytest.mark.parametrize("name", ["power_law", "dnn", "regressor"])
def test_a_prediction_depends_on_the_training_seats_and_on_its_own_inputs_only(model, measured, name):
    fold = grouped_folds(measured.groups, FOLDS, SEED)[0]

    def first_prediction(spoilt_rows):
        """Spoil all that is known of these rows, but for the inputs of the row that is predicted."""
        truth = np.where(np.isin(np.arange(len(measured.groups)), spoilt_rows), 9.0, 1.0)
        inputs, X = np.where(np.arange(len(truth)) == fold.test[0], 1, truth), measured.X
        augmented = [examples.copy() for examples in X["augmented"]]
        for row in np.flatnonzero(np.isin(measured.groups, measured.groups[spoilt_rows])):
            augmented[row][:] = 9
        X = with_column(X, "augmented", augmented).assign(
            observed=[
                replace(seen, features=seen.features * k)
                for seen, k in zip(X["observed"], inputs, strict=True)
            ],
            quantities=[
                {q: v * k for q, v in row.items()} for row, k in zip(X["quantities"], inputs, strict=True)
            ],
        )
        comparison = model.comparison(replace(measured, X=X, y=measured.y * truth))
        return comparison.cross_validate(name, [[fold]])[0].predicted[fold.test[0]]

    honest = first_prediction([])
    assert first_prediction(fold.test) == honest
    assert first_prediction(fold.train[:2]) != honest


@pytest.mark.parametrize(
    "pattern",
    [
        "seat{s}_mic{m}.wav",
        "S{s}-P{m}.wav",
        "seat {s}/{m}.wav",
        "mic{m}/seat{s}.wav",
        "{side}/seat{s}.wav",
        "2024-03-0{m}/seat{s}.wav",
        "seat{s}_{side}_left.wav",
        "seat{s}_{m}_run1.wav",
        "Sitz{s}_Mikro{m}_Messung1.wav",
    ],
)
def test_the_microphones_of_a_seat_are_found_by_their_file_names(pattern):
    names = [pattern.format(s=s, m=m, side=side) for s in range(5) for m, side in enumerate(SIDES)]
    seats = np.reshape(seats_by_name(names), (5, len(SIDES)))
    assert (seats == seats[:, :1]).all()
    assert len(set(seats[:, 0])) == 5


@pytest.mark.parametrize(
    "pattern", ["d{s}_{m}.wav", "{side}/{s}.wav", "2024-03-0{m}/S{s}.wav", "A{s}_{side}.wav"]
)
def test_names_that_differ_in_two_ways_do_not_say_which_is_the_seat(pattern):
    names = [pattern.format(s=s, m=m, side=side) for s in range(5) for m, side in enumerate(SIDES)]
    assert seats_by_name(names) is None


def test_a_louder_excerpt_joins_its_seat_and_a_dead_microphone_is_left_out(tmp_path, caplog):
    seats = [simulate_seat(number, 2, 2.5)[:2] for number in range(4)]
    seats += [1.012 * seats[0][:, 20_000:90_000]]
    seats[2][0] = 0
    for number, pressure_pa in enumerate(seats):
        soundfile.write(tmp_path / f"seat{number}.wav", pressure_pa.T, 48_000, "FLOAT")
    clean = clean_recordings(sq.read_recordings(tmp_path, full_scale_pa=1), None, Workspace())
    assert copies_grouped(clean) == ["seat0", "seat1", "seat2", "seat3", "seat0"]
    assert (clean[2].channels, len(clean[2].read())) == (("2",), 1)
    assert "seat2.wav: channel 1 is dead" in caplog.text


def test_numbered_files_are_a_seat_each():
    assert len(set(seats_by_name([f"seat_{number}.wav" for number in range(6)]))) == 6
