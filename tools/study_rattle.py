"""Reproduce the accuracy table of docs/rattle.md: the recipe on two kinds of sound in three kinds of noise.

    python tools/study_rattle.py OUT [--events DIR] [--backgrounds DIR] [--only NAME...]

--events is a folder of ESC-50 clips under their own names, whose second field is the source recording.
They are played at random levels. Finished runs in OUT are read, not repeated.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import soundfile

from soundq_tf import acoustics
from soundq_tf.console.output import show_table
from soundq_tf.io.recordings import find_recordings
from soundq_tf.io.writing import write_csv
from soundq_tf.recipes import rattle

PAPER = Path(__file__).parents[1] / "recipes" / "rattle_paper.yaml"
LEVELS_DB, PLAYS = (35, 68), 6
MODELS = ("measured", "subtraction", "linear", "power_law", "dnn", "regressor")


def play_events(events: Path, folder: Path) -> list[str]:
    """Write each clip at several levels after the high-pass, and give the recipe's options for them."""
    random, groups = np.random.default_rng(0), []
    folder.mkdir(parents=True, exist_ok=True)
    for source in find_recordings(events):
        samples, rate_hz = soundfile.read(source.path)
        unit = samples * acoustics.REFERENCE_PA / acoustics.high_pass(samples, rate_hz).std()
        for play, level_db in enumerate(random.uniform(*LEVELS_DB, PLAYS)):
            name = f"{source.path.stem}-{play}.wav"
            soundfile.write(folder / name, unit * 10 ** (level_db / 20), rate_hz, "FLOAT")
            groups.append((name, name.split("-")[1]))
    write_csv(folder / "groups.csv", ("file", "group"), groups)
    return ["--audio", str(folder), "--groups", str(folder / "groups.csv"), "--full-scale-pa", "1"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--events", type=Path)
    parser.add_argument("--backgrounds", type=Path)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="such as seats-paper or events-recorded")
    arguments = parser.parse_args()

    sounds: dict[str, list[str]] = {"seats": []}
    noises = {"paper": ["--config", str(PAPER)], "varied": []}
    if arguments.events:
        sounds["events"] = play_events(arguments.events, arguments.out / "played")
    if arguments.backgrounds:
        noises["recorded"] = ["--noise", str(arguments.backgrounds)]
    runs = {f"{s}-{n}": sounds[s] + noises[n] for s in sounds for n in noises}

    rows = []
    for name in arguments.only or runs:
        folder = arguments.out / name
        if not (folder / "run.json").exists():
            status = rattle.main([*runs[name], "--limit-sone", "4", "--out", str(folder), "--resume"])
            if status:
                raise SystemExit(status)
        metrics = json.loads((folder / "metrics.json").read_bytes())
        mae = {model: metrics["models"][model]["mae"] for model in MODELS}
        figures = [*mae.values(), mae["regressor"] / mae["dnn"]]
        rows.append([name, *(f"{value:.2f}" for value in figures), f"{metrics['intervals']['coverage']:.1%}"])
    show_table(["MAE, sone", *MODELS, "over dnn", "in interval"], rows)


if __name__ == "__main__":
    main()
