"""Pretrain the CNN-BiLSTM on psychoacoustics, from simulated sound alone, and write its weights.

    python tools/pretrain.py SCRATCH [--out FILE] [--seed N] [--blocks N] [--epochs N]

The defaults make the weights that the package ships. SCRATCH keeps the labelled sounds, 4 MB a block.
"""

# ruff: noqa: E402 (TensorFlow is set up before anything imports it)

import argparse
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from soundq_tf.console.output import show_table
from soundq_tf.features.runtime import start_tensorflow

start_tensorflow()

import keras
import tensorflow as tf

from soundq_tf.features.hearing import Descriptors
from soundq_tf.features.pipeline import log_mel, traced
from soundq_tf.features.scales import DESCRIPTORS
from soundq_tf.features.shapes import FLOOR_DB, FRAMES
from soundq_tf.models.networks import pretraining_network
from soundq_tf.models.pretrained import DEVIATION_DB, MEAN_DB, WEIGHTS, to_steps
from soundq_tf.simulate.mixtures import TRAITS, Mixtures, random_mixtures

BLOCK_SOUNDS, BANDS, BATCH = 256, 16, 64
CHECKED_BLOCKS = 2  # are never trained on
FLOOR = 10 ** (FLOOR_DB / 10)
MATRIX_RATE, ADAM_RATE, DECAY, MOMENTUM = 0.012, 0.002, 0.03, 0.9
LEVEL_WEIGHT, BAND_WEIGHT, TRAIT_WEIGHT = 3.0, 0.5, 2.0  # in the loss, where the other descriptors have 1


def labelled(seed: int, block: int) -> tuple[np.ndarray, ...]:
    """Give a block's log-Mel images, descriptors and ``part_labels``."""
    mixtures = random_mixtures(np.random.default_rng([seed, block]), BLOCK_SOUNDS)
    pressure_pa = mixtures.pressure_pa
    described = [traced(Descriptors)(each) for each in np.split(pressure_pa, BLOCK_SOUNDS // 8)]
    return log_mel(pressure_pa).astype("float16"), np.concatenate(described), *part_labels(mixtures)


def part_labels(mixtures: Mixtures) -> tuple[np.ndarray, np.ndarray]:
    """Say how far tones and ticks stand out in each band, (sounds, 2, bands), and what kind the ticks are.

    The traits of a tick fade as it is masked, so no label asks for what cannot be heard.
    """
    powers = 10 ** (log_mel(mixtures.parts * 1e5) / 10 - 10)  # lifted clear of the floor, and put back
    salience, traits = np.zeros((len(mixtures.gains), 2, BANDS)), np.zeros((len(mixtures.gains), len(TRAITS)))
    for sound, gains in enumerate(mixtures.gains):
        used = np.flatnonzero(gains)
        heard = powers[used] * gains[used, None, None] ** 2
        total = heard.sum(axis=0) + FLOOR
        for part, own in zip(used, heard, strict=True):
            if mixtures.kinds[part] == "tones":
                salience[sound, 0] += (own / total).reshape(FRAMES, BANDS, -1).max(axis=2).mean(axis=0)
            elif mixtures.kinds[part] == "ticks":
                ticks, rest = (
                    x.reshape(FRAMES, BANDS, -1).sum(axis=2) for x in (own, (total - own).clip(FLOOR))
                )
                masker = rest.mean(axis=0) + ticks.mean(axis=0).max() * 0.1
                clear = np.log1p(np.sqrt(np.mean(ticks**2, axis=0)) * 3 / masker)
                salience[sound, 1] += clear
                traits[sound] += np.tanh(clear.max() / 1.5) * mixtures.traits[part]
    return salience, traits


def examples(scratch: Path, seed: int, blocks: int) -> tuple[np.ndarray, np.ndarray]:
    """Give all images, and their labels. The descriptors come first, on the scales of hearing."""
    scratch.mkdir(parents=True, exist_ok=True)
    paths = [scratch / f"{seed}-{block}.npz" for block in range(blocks)]
    for block, path in enumerate(paths):
        if not path.exists():
            np.savez(path, *labelled(seed, block))
    saved = (np.load(path).values() for path in paths)
    images, described, salience, traits = map(np.concatenate, zip(*saved, strict=True))
    labels = np.column_stack([to_steps(described), salience.reshape(len(images), -1), traits])
    return images, labels.astype("float32")


def orthogonal(update: tf.Tensor) -> tf.Tensor:
    """Bring an update's singular values near 1, by the iteration of Muon (Jordan and others, 2024)."""
    x = tf.reshape(update, (-1, update.shape[-1]))
    tall = x.shape[0] > x.shape[1]
    x = (tf.transpose(x) if tall else x) / (tf.norm(x) + 1e-12)
    for _ in range(5):
        gram = tf.matmul(x, x, transpose_b=True)
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    return tf.reshape(tf.transpose(x) if tall else x, update.shape)


def train(model: keras.Model, images: np.ndarray, targets: np.ndarray, epochs: int, seed: int) -> None:
    """Fit standardised labels: Muon for the inner matrices, convolutions included, and Adam for the rest."""
    described = np.arange(targets.shape[1]) < len(DESCRIPTORS)
    weights = np.where(described, 1, BAND_WEIGHT).astype("float32")
    weights[:5], weights[-len(TRAITS) :] = LEVEL_WEIGHT, TRAIT_WEIGHT
    # Descriptors need the precision of an absolute error. For the sparse part labels it would teach zero.
    softness = np.where(described, 0.01, 1.0).astype("float32")
    inner = [each for each in model.trainable_variables[:-2] if each.ndim > 1]
    rest = [each for each in model.trainable_variables if not any(each is other for other in inner)]
    velocities, adam = [tf.Variable(tf.zeros(each.shape)) for each in inner], keras.optimizers.Adam()
    adam.build(rest)

    @tf.function
    def step(x: tf.Tensor, y: tf.Tensor, pace: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            error = model((tf.cast(x, "float32") - MEAN_DB) / DEVIATION_DB)[0] - y
            loss = tf.reduce_mean(weights * (tf.sqrt(error**2 + softness) - softness**0.5))
        of_inner, of_rest = tape.gradient(loss, [inner, rest])
        for matrix, velocity, gradient in zip(inner, velocities, of_inner, strict=True):
            update = orthogonal(gradient + MOMENTUM * velocity.assign(MOMENTUM * velocity + gradient))
            matrix.assign_sub(MATRIX_RATE * pace * (update + DECAY * matrix))
        adam.learning_rate.assign(ADAM_RATE * pace)
        adam.apply(of_rest, rest)
        return loss

    random, steps = np.random.default_rng(seed), len(images) // BATCH
    paces = np.minimum(np.arange(1, epochs * steps + 1) / 100, np.linspace(1, 0, epochs * steps))
    for epoch, of_epoch in enumerate(paces.astype("float32").reshape(epochs, steps), 1):
        order = random.permutation(len(images))[: steps * BATCH].reshape(steps, BATCH)
        with tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
            losses = [
                step(images[rows], targets[rows], tf.constant(pace))
                for rows, pace in zip(order, of_epoch, strict=True)
            ]
        print(f"epoch {epoch}: loss {np.mean(losses):.4f}, {time.process_time():.0f} CPU s", flush=True)


def show_errors(predicted: np.ndarray, labels: np.ndarray) -> None:
    """Show how well sounds that were not trained on are heard."""
    error, described = predicted - labels, len(DESCRIPTORS)
    columns: dict[str, Sequence[int]] = {name: [index] for index, name in enumerate(DESCRIPTORS)}
    columns["tones by band"] = range(described, described + BANDS)
    columns["ticks by band"] = range(described + BANDS, described + 2 * BANDS)
    columns |= {f"tick {name}": [index - len(TRAITS)] for index, name in enumerate(TRAITS)}
    rows = [
        [
            name,
            f"{np.abs(error[:, at]).mean():.2f}" if name in DESCRIPTORS else "",
            f"{1 - np.mean(error[:, at] ** 2) / labels[:, at].var(axis=0).mean():.3f}",
        ]
        for name, at in columns.items()
    ]
    show_table(["label", "error in noticeable steps", "R²"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--blocks", type=int, default=80, help=f"of {BLOCK_SOUNDS} one-second sounds")
    parser.add_argument("--epochs", type=int, default=24)
    arguments = parser.parse_args()

    images, labels = examples(arguments.scratch, arguments.seed, arguments.blocks)
    checked, mean, deviation = CHECKED_BLOCKS * BLOCK_SOUNDS, labels.mean(axis=0), labels.std(axis=0)
    model = pretraining_network(labels.shape[1], arguments.seed, unrolled=True)
    train(model, images[checked:], (labels[checked:] - mean) / deviation, arguments.epochs, arguments.seed)
    *hidden, kernel, bias = model.get_weights()
    np.savez(arguments.out, *hidden, kernel * deviation, bias * deviation + mean)
    heard = model((images[:checked].astype("float32") - MEAN_DB) / DEVIATION_DB)[0].numpy()
    show_errors(heard * deviation + mean, labels[:checked])


if __name__ == "__main__":
    main()
