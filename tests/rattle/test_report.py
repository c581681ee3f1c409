import csv
import json

import numpy as np
import pandas as pd
import pytest

from soundq_tf.console.output import with_flags
from soundq_tf.deploy import load_predictor
from soundq_tf.deploy.explain import explain
from soundq_tf.drawing import house_style
from soundq_tf.errors import InputError
from soundq_tf.rattle import plots
from soundq_tf.recipes import rattle


def test_a_run_on_recordings_shows_every_figure_with_its_own_numbers(visit, audio_run):
    seen = visit(audio_run.folder / "report.html")
    metrics = json.loads((audio_run.folder / "metrics.json").read_text())
    report = audio_run.model.report()
    assert all(with_flags(sentence) in with_flags(seen.opening) for sentence in report.opening())
    assert seen.headings[:2] == ["The seats, ranked", "How far to trust it"]
    seats = pd.read_csv(audio_run.folder / "seats.csv").sort_values("true_n10_sone")
    assert f"{seats.seat.iloc[-1]} is the loudest" in report.opening()[0]
    assert f"{metrics['intervals']['median_width_sone']:.2f} sone wide" in seen.text
    assert all(line in seen.text for line in report.equations())
    assert seen.tables["All models"] == report.tables()[0][1]
    assert f"{metrics['models']['regressor']['mae']:.2f}" in seen.opening
    assert {"clean", "with noise"} <= set(seen.charts["Clean and noisy: seat1.wav, channel 1"])
    assert {"Correlation map: clean sound", "Correlation map: noisy sound"} <= seen.charts.keys()
    for title in ("Predicted against true", "Error against signal-to-noise ratio"):
        assert metrics["models"].keys() <= set(seen.charts[title])
    for kind in ("seat", "microphone"):
        tally = metrics["verdicts"][f"{kind}s"]
        counts = [str(tally[name]) for name in ("pass", "false_pass", "retest", "fail", "false_fail")]
        assert [f"{kind}s", *counts] in seen.tables["Right and wrong verdicts"]
        legend = {f"{verdict} ({tally[verdict]})" for verdict in ("pass", "retest", "fail") if tally[verdict]}
        assert legend <= set(seen.charts[f"Verdicts per {kind}"])


def test_a_run_on_a_table_lists_each_seats_verdict_and_microphones(visit, table_run):
    seen = visit(table_run.folder / "report.html")
    seats = csv.DictReader((table_run.folder / "seats.csv").read_text().splitlines())
    rows = seen.tables["Every seat, loudest first"]
    assert {row[0]: row[1] for row in rows} == {seat["seat"]: seat["verdict"] for seat in seats}
    assert all(f"P{number}: " in row[2] for row in rows for number in range(1, 6))
    assert "What noise does" not in seen.text


def test_with_no_limit_there_are_no_verdicts_and_names_stay_text(visit, table_run, tmp_path, monkeypatch):
    monkeypatch.setattr("soundq_tf.deploy.export.export_model", lambda *_: {})
    text = table_run.source.read_text().replace("S1,", "<b>S1</b>,").replace("spl_db", "$L_{p$")
    (table := tmp_path / "seats.csv").write_text(text)
    (config := tmp_path / "tiny.yaml").write_text(
        "{folds: 2, dnn: {units: [4], epochs: 1}, regressor: {members: 1, units: 4, min_steps: 1}}"
    )
    options = ["--table", table, "--input-columns", "$L_{p$", "--config", config, "--out", tmp_path / "run"]
    assert rattle.main(list(map(str, options))) == 0
    seen = visit(tmp_path / "run/report.html")
    assert "90 % interval" in seen.charts["Predictions per seat"]
    assert "$L_{p$" in seen.charts["Correlation map: noisy sound"]
    assert "<b>S1</b>" in [row[0] for row in seen.tables["Every seat, loudest first"]]


def test_a_wide_table_is_mapped_by_the_columns_closest_to_the_target():
    values = np.random.default_rng(0).normal(size=(50, 101))
    values[:, 77] = -values[:, 0]
    with house_style():
        figure = plots.correlation_map(pd.DataFrame(values).add_prefix("c").corr())
    names = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert (len(names), names[0]) == (plots.MOST_QUANTITIES, "clean N10")
    assert "c77" in names


def test_a_rattle_model_is_not_explained(audio_run):
    with pytest.raises(InputError, match="Only an interior run"):
        explain(load_predictor(audio_run.folder), np.zeros(48_000), 48_000)
