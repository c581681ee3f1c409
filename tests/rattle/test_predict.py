"""Rating new recordings and tables with a finished run."""

import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr

from soundq_tf import acoustics, cli
from soundq_tf.deploy import load_predictor
from soundq_tf.deploy.run_folder import open_run
from soundq_tf.deploy.session import OnnxModel
from soundq_tf.errors import InputError
from soundq_tf.rattle.predictor import RattlePredictor

RATE_HZ = 48_000
TIME_S = np.arange(3 * RATE_HZ) / RATE_HZ
NOISE = np.random.default_rng(0).standard_normal(len(TIME_S))
KNOCKS_PA = 0.08 * NOISE[::-1] * np.exp(-(TIME_S % 0.2) / 0.015)
NOISY_PA = KNOCKS_PA + 2 / 3 * KNOCKS_PA.std() * NOISE


def n10(pressure_pa):
    return acoustics.loudness(acoustics.high_pass(pressure_pa, RATE_HZ), RATE_HZ).exceeded(10)


def write_ods(path, rows):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    body = "".join(f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in rows)
    sheet = f'<office:spreadsheet><table:table table:name="seats">{body}</table:table></office:spreadsheet>'
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        file.writestr("content.xml", f"<office:document-content>{sheet}</office:document-content>")


@pytest.fixture
def predictor(audio_run):
    return load_predictor(audio_run.folder)


def test_a_moved_run_rates_each_channel_without_tensorflow(audio_run, python, tmp_path):
    moved, path, out = (
        shutil.copytree(audio_run.folder, tmp_path / "moved"),
        tmp_path / "new.wav",
        tmp_path / "o.csv",
    )
    soundfile.write(path, np.column_stack([NOISY_PA, NOISY_PA / 30]), RATE_HZ, "FLOAT")
    script = "import sys; from soundq_tf import cli; sys.exit(cli.main() or 'tensorflow' in sys.modules)"
    python("-c", script, "predict", moved, path, "--full-scale-pa", 1, "--out", out)
    rows = pd.read_csv(out)
    assert list(rows)[:7] == ["file", "channel", "n10_sone", "low", "high", "verdict", "familiar"]
    assert rows.verdict.tolist() == ["fail", "pass"]
    assert rows.measured_sone[0] == pytest.approx(n10(NOISY_PA), rel=1e-3)
    assert rows.n10_sone[0] == pytest.approx(n10(KNOCKS_PA), abs=(n10(NOISY_PA) - n10(KNOCKS_PA)) / 2)


@pytest.mark.xfail(reason="Subtraction reads 14 % high, and 128 examples do not teach the tiny model so.")
def test_even_a_tiny_model_rates_knocks_in_white_noise_within_a_tenth(predictor):
    assert predictor.rate(NOISY_PA, RATE_HZ).n10_sone == pytest.approx(n10(KNOCKS_PA), rel=0.1)


def test_a_fully_trained_model_rates_knocks_in_white_noise_within_a_twentieth(shared):
    rating = load_predictor(shared / "runs_format_1" / "rattle_audio").rate(NOISY_PA, RATE_HZ)
    assert rating.n10_sone == pytest.approx(n10(KNOCKS_PA), rel=0.05)


def test_sample_rate_length_and_rumble_hardly_change_a_rating(predictor):
    expected = pytest.approx(predictor.rate(NOISY_PA, RATE_HZ).n10_sone, rel=0.03)
    assert predictor.rate(soxr.resample(NOISY_PA, RATE_HZ, 44_100), 44_100).n10_sone == expected
    assert predictor.rate(np.tile(NOISY_PA, 5), RATE_HZ).n10_sone == expected
    assert predictor.rate(NOISY_PA + 0.1 * np.sin(2 * np.pi * 30 * TIME_S), RATE_HZ).n10_sone == expected


def test_a_recording_without_noise_is_rated_about_as_measured_and_never_above(predictor):
    rating = predictor.rate(KNOCKS_PA, RATE_HZ)
    assert 0.9 * rating.measured_sone < rating.n10_sone <= rating.measured_sone


def test_a_steady_buzz_over_the_limit_does_not_pass(predictor):
    buzz_pa = 0.05 * (TIME_S * 400 % 1 - 0.5)
    rating = predictor.rate(buzz_pa + 0.003 * NOISE, RATE_HZ)
    assert rating.low < predictor.limit_sone < n10(buzz_pa) < rating.high
    assert (rating.verdict, rating.familiar) == ("retest", False)


@pytest.mark.parametrize(
    ("gain", "rate_hz", "why"), [(30, RATE_HZ, "above the loudest"), (1, 16_000, "8 kHz")]
)
def test_an_unfamiliar_sound_is_named_and_may_be_as_loud_as_measured(predictor, gain, rate_hz, why):
    rating = predictor.rate(gain * soxr.resample(NOISY_PA, RATE_HZ, rate_hz), rate_hz)
    assert not rating.familiar
    assert why in rating.why
    assert rating.high >= rating.measured_sone


def test_a_scrap_of_sound_gets_no_verdict(predictor):
    with pytest.raises(InputError, match=r"lasts 0\.19 s"):
        predictor.rate(NOISY_PA[:9000], RATE_HZ)


def test_a_seat_in_more_noise_than_the_run_scored_does_not_fail(audio_run):
    in_quiet = open_run(audio_run.folder).record["predictor"] | {"least_share": 0.95}
    rating = RattlePredictor(OnnxModel(audio_run.folder / RattlePredictor.GRAPH), in_quiet).rate(
        NOISY_PA, RATE_HZ
    )
    assert "the background is louder" in rating.why
    assert (rating.low, rating.verdict) == (0, "retest")


def test_a_new_table_is_read_by_column_names_and_a_stray_row_does_not_pass(table_run, tmp_path):
    path, out = tmp_path / "new.csv", tmp_path / "out.csv"
    path.write_text("Fluctuation vacil;Seat;SPL dB\n0,1;quiet;52\n0,1;loud;70\n0,1;in pascals;0,06\n")
    assert cli.main(["predict", str(table_run.folder), str(path), "--out", str(out)]) == 0
    rows = pd.read_csv(out, index_col="file")
    assert rows.verdict.to_dict() == {"quiet": "pass", "loud": "fail", "in pascals": "retest"}
    assert rows.familiar.tolist() == [True, True, False]
    equation_19 = np.exp(-18.31) * np.array([52.0, 70.0]) ** 4.82 * 0.1**-0.12
    assert rows.n10_sone.to_numpy()[:2] == pytest.approx(equation_19, rel=0.05)


@pytest.mark.parametrize("suffix", [".tsv", ".txt", ".ods", ".xls"])
def test_any_table_that_training_takes_is_rated(table_run, tmp_path, suffix):
    path, out = tmp_path / f"new{suffix}", tmp_path / "out.csv"
    rows = [["seat", "spl_db", "fluctuation_vacil"], ["A", 52, 0.1], ["A", 70, 0.1], ["B", 52, 0.1]]
    if suffix == ".ods":
        write_ods(path, rows)
    else:  # analysers also write tab-separated text under the name .xls
        path.write_text("\n".join("\t".join(map(str, row)) for row in rows))
    assert cli.main(["predict", str(table_run.folder), str(path), "--out", str(out)]) == 0
    verdicts = pd.read_csv(out)[["verdict", "seat_verdict"]].to_numpy().tolist()
    assert verdicts == [["pass", "fail"], ["fail", "fail"], ["pass", "pass"]]


def test_a_run_refuses_the_other_kind_of_input(audio_run, table_run, capsys):
    assert cli.main(["predict", str(audio_run.folder), str(table_run.source)]) == 2
    assert "this run rates recordings" in capsys.readouterr().err
    assert cli.main(["predict", str(table_run.folder), str(audio_run.source), "--full-scale-pa", "1"]) == 2
    assert "spl_db, fluctuation_vacil" in capsys.readouterr().err
