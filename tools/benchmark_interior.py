"""Log-Mel beside librosa, and the CNN-BiLSTM beside the same network in PyTorch.

    pip install ".[benchmark]" && python tools/benchmark_interior.py

Rates are measured after a round that warms up. The time to a result is that of cross-validation on the
simulated fleet, from sound in memory. PyTorch gets its best learning rate, and stops at its best step, with
hindsight and for free. Our time includes loading the weights and tracing the network.
"""

# ruff: noqa: E402 (TensorFlow is set up before anything imports it)

from soundq_tf.features.runtime import start_tensorflow

start_tensorflow()

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import librosa
import numpy as np
import pandas as pd
import torch
from torch import nn

from soundq_tf.console.output import show_table
from soundq_tf.evaluation.dataset import Dataset, with_column
from soundq_tf.evaluation.folds import Fold, grouped_folds
from soundq_tf.features import shapes
from soundq_tf.features.pipeline import StoredSegments, log_mel, segments_of
from soundq_tf.features.standardise import Standardise
from soundq_tf.interior.columns import embedding
from soundq_tf.interior.combined import Pretrained
from soundq_tf.interior.metrics import METRICS, segment_metrics
from soundq_tf.interior.network import Examples, Network
from soundq_tf.interior.regressor import InteriorRegressor
from soundq_tf.interior.settings import NetworkSettings
from soundq_tf.io.cache import open_cache
from soundq_tf.io.recordings import Recording
from soundq_tf.jury.scale import Scale
from soundq_tf.models.networks import network
from soundq_tf.parallel import core_count, ordered_map
from soundq_tf.simulate.cabin import simulate_fleet
from soundq_tf.simulate.jurors import Taste, consensus, simulate_ratings

ROUNDS, STEPS = 1, 100
FOLDS, LEARNING_RATES, CHECKS, STEPS_A_CHECK = 4, (1e-3, 3e-3), 8, 50
PRETRAINING = "about 9 CPU minutes, once (tools/pretrain.py)"
SCALE = Scale(1, 10)


def best_rates(count: int, jobs: dict[str, Callable[[], object]]) -> dict[str, float]:
    """Give each job's items per second. The first round only warms up."""
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(1 + ROUNDS):
        for name, job in jobs.items():
            time.sleep(0.5)  # the last contender's BLAS or OpenMP threads go on spinning for a moment
            start = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - start)
    return {name: count / min(times[1:]) for name, times in seconds.items()}


def log_mel_rates() -> dict[str, float]:
    """Time a hundred 5 s recordings, each as five segments."""
    recordings = np.random.default_rng(0).standard_normal((100, 5, shapes.SEGMENT_SAMPLES), np.float32)

    def reference(segments: np.ndarray) -> np.ndarray:
        power = librosa.feature.melspectrogram(
            y=segments,
            sr=shapes.SAMPLE_RATE_HZ,
            n_fft=shapes.WINDOW_SAMPLES,
            hop_length=shapes.HOP_SAMPLES,
            n_mels=shapes.MELS,
            fmax=shapes.HIGHEST_HZ,
            htk=True,
            norm=None,
        )
        return librosa.power_to_db(power, top_db=None)

    with ThreadPoolExecutor(core_count()) as threads:
        jobs = {
            "soundq_tf": lambda: list(ordered_map(log_mel, recordings)),
            "librosa": lambda: list(map(reference, recordings)),
            "librosa, a thread a core": lambda: list(threads.map(reference, recordings)),
        }
        return best_rates(500, jobs)


class PyTorchNetwork:
    """The CNN-BiLSTM in PyTorch (channels-last, float32, no masks), with its training data."""

    def __init__(self, settings: NetworkSettings, images: np.ndarray, grades: np.ndarray) -> None:
        layers, channels = [], 1
        for index, filters in enumerate(settings.filters):
            layers += [nn.Conv2d(channels, filters, 3, 1 if index else 2, 1), nn.MaxPool2d(2), nn.ReLU()]
            channels = filters
        convolutions = nn.Sequential(*layers).to(memory_format=torch.channels_last)
        self.images, self.grades, self.batch_size = (
            torch.tensor(images),
            torch.tensor(grades),
            settings.batch_size,
        )
        width = channels * convolutions(self.images[:1, None]).shape[3]
        lstm = nn.LSTM(width, settings.lstm_units, bidirectional=True, batch_first=True)
        layers, width = [], 2 * settings.lstm_units
        for units in settings.dense_units:
            layers, width = [*layers, nn.Linear(width, units), nn.ReLU()], units
        head = nn.Sequential(*layers, nn.Dropout(settings.dropout), nn.Linear(width, 5))
        self.parts = nn.ModuleList([convolutions, lstm, head])
        self.optimizer = torch.optim.Adam(
            self.parts.parameters(), settings.learning_rate, weight_decay=2 * settings.l2
        )

    def logits(self, images: torch.Tensor) -> torch.Tensor:
        convolutions, lstm, head = self.parts
        batch = images[:, None].contiguous(memory_format=torch.channels_last)
        _, (last, _) = lstm(convolutions(batch).permute(0, 2, 3, 1).flatten(2))
        return head(torch.cat(list(last), dim=1))

    def train(self, steps: int, threads: int) -> None:
        torch.set_num_threads(threads)
        self.parts.train()
        for _ in range(steps):
            rows = torch.randint(len(self.images), (self.batch_size,))
            self.optimizer.zero_grad()
            torch.nn.functional.cross_entropy(self.logits(self.images[rows]), self.grades[rows]).backward()
            self.optimizer.step()

    def probabilities(self, images: np.ndarray) -> np.ndarray:
        self.parts.eval()
        return self.logits(torch.tensor(images)).softmax(dim=1).detach().numpy()


def training_rates(folder: Path) -> dict[str, float]:
    """Time training from scratch as the recipe runs it: a fold a core, from disk, with SpecAugment."""
    settings, cores = NetworkSettings(epochs=1, min_steps=STEPS), core_count()
    images = np.random.default_rng(0).standard_normal((320, shapes.FRAMES, shapes.MELS), np.float32)
    rows = np.arange(len(images))
    np.save(folder / "images.npy", images)
    examples = Examples(StoredSegments([folder / "images.npy"]), rows % 5, rows)

    def ours(_: object) -> Network:
        return Network(**vars(settings), scale=SCALE).train(examples, Standardise.of(0, 1), None)

    theirs = [PyTorchNetwork(settings, images, rows % 5) for _ in range(cores)]
    # PyTorch gives each gate of an LSTM two biases where Keras gives it one.
    size = sum(each.numel() for each in theirs[0].parts.parameters()) - 2 * 4 * settings.lstm_units
    assert size == network().count_params()
    with ThreadPoolExecutor(cores) as threads:
        jobs = {
            "soundq_tf": lambda: list(threads.map(ours, range(cores))),
            "PyTorch": lambda: [each.train(STEPS, cores) for each in theirs],
            "PyTorch, a fold a core": lambda: list(threads.map(lambda each: each.train(STEPS, 1), theirs)),
        }
        return best_rates(cores * STEPS * settings.batch_size, jobs)


def pretrained_result(data: Dataset, folds: list[Fold], folder: Path) -> tuple[float, float]:
    """Give the out-of-fold error of the pretrained network, and the seconds that it took."""
    start, predicted = time.perf_counter(), np.zeros(len(data.y))
    heard = ordered_map(partial(embedding, open_cache(folder)), list(data.X["checked"]))
    data = replace(data, X=with_column(data.X, "embedding", heard))
    for fold in folds:
        fitted = Pretrained(scale=SCALE).fitted_to(data.take(fold.train), fold.seed)
        predicted[fold.test] = fitted.predict(data.X.iloc[fold.test])
    return np.abs(predicted - data.y).mean(), time.perf_counter() - start


def pytorch_result(data: Dataset, folds: list[Fold], learning_rate: float) -> tuple[float, float]:
    """Give the least out-of-fold error of a run from scratch, and the seconds until it got there."""
    torch.manual_seed(0)
    start, sounds = time.perf_counter(), (next(each.segments()).pressure_pa for each in data.X["checked"])
    images = np.stack(list(ordered_map(lambda each: log_mel(segments_of(each[None])), sounds)))
    grades, runs = SCALE.grade(data.y), []
    for fold in folds:
        standard = (images - images[fold.train].mean()) / images[fold.train].std()
        labels = grades[fold.train].repeat(images.shape[1])
        by_grade = pd.Series(data.y[fold.train]).groupby(grades[fold.train]).mean()
        scores = by_grade.reindex(range(5)).interpolate(limit_direction="both").to_numpy()
        settings = NetworkSettings(learning_rate=learning_rate)
        model = PyTorchNetwork(settings, np.concatenate(standard[fold.train]), labels)
        runs.append((model, standard[fold.test], scores, data.y[fold.test]))
    seconds, results = time.perf_counter() - start, []
    with ThreadPoolExecutor(core_count()) as threads:
        for _ in range(CHECKS):
            start = time.perf_counter()
            list(threads.map(lambda run: run[0].train(STEPS_A_CHECK, 1), runs))
            seconds += time.perf_counter() - start
            errors = [
                abs(model.probabilities(recording).mean(axis=0) @ scores - score)
                for model, held_out, scores, truth in runs
                for recording, score in zip(held_out, truth, strict=True)
            ]
            results.append((np.mean(errors), seconds))
    return min(results)


def times_to_a_result(folder: Path) -> dict[str, tuple[float, float]]:
    """Give each contender's error and time, on the recipe's own simulated fleet and jury."""
    cabins = list(simulate_fleet())
    measured = np.transpose(list(ordered_map(lambda each: segment_metrics(each.pressure_pa), cabins)))
    scores = simulate_ratings(consensus(dict(zip(METRICS, measured, strict=True)), Taste()), 0).mean(axis=1)
    recordings = [Recording(each.pressure_pa, shapes.SAMPLE_RATE_HZ, each.name) for each in cabins]
    data = InteriorRegressor(scale=SCALE).prepare(recordings, scores, [each.vehicle for each in cabins])
    folds = grouped_folds(data.groups, FOLDS, 0)
    return {"soundq_tf, pretrained": pretrained_result(data, folds, folder)} | {
        f"PyTorch, learning rate {rate:g}": pytorch_result(data, folds, rate) for rate in LEARNING_RATES
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rates = {"log-Mel": log_mel_rates(), "training": training_rates(Path(folder))}
        results = times_to_a_result(Path(folder, "cache"))
    rows = [
        (job, name, f"{rate:.0f}", f"{by_name['soundq_tf'] / rate:.1f}x")
        for job, by_name in rates.items()
        for name, rate in by_name.items()
    ]
    show_table(("job", "by", "segments/s", "soundq_tf's lead"), rows, text_columns=2)
    rows = [(name, f"{error:.2f}", f"{seconds:.1f}") for name, (error, seconds) in results.items()]
    show_table(("time to a result", "held-out MAE", "seconds"), rows)
    (error, seconds), *theirs = results.values()
    best_error, best_seconds = min(theirs)
    print(f"Over the best PyTorch run: error {error / best_error:.2f}, time {seconds / best_seconds:.2f}.")
    print(f"Pretraining took {PRETRAINING}.")


if __name__ == "__main__":
    main()
