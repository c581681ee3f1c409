"""Training any of the networks with ``Model.fit``, on a CPU or on GPUs."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf

Curves = dict[str, list[float]]

CURVE_POINTS = 20
"""A training of a fixed number of steps is cut into this many rounds, each a point of its curves."""

_WHOLE_PASS = 2**30
_idle: deque["_Compiled"] = deque(maxlen=16)
_idle_lock = threading.Lock()


@dataclass(frozen=True)
class Trainer:
    """How a network learns. ``design`` stands for its architecture and optimizer: all but weights and seeds.

    Tracing a network's graphs takes seconds, so the latest are kept, and the next fit of the same design runs
    in them from its own starting weights. With ``fused``, XLA compiles the step, which takes two seconds more
    and then halves the time of a network of many small operations.
    """

    design: Hashable
    optimizer: Callable[[], keras.Optimizer]
    loss: str | Callable[..., object]
    metrics: Sequence[str] = ()
    devices: tuple[str, ...] = ()
    fused: bool = False

    def fit(
        self,
        model: keras.Model,
        batches: tf.data.Dataset,
        validation: tf.data.Dataset | tuple[np.ndarray, np.ndarray] | None,
        rounds: int,
        steps_per_epoch: float,
        steps: int | None = None,
        callbacks: Sequence[keras.callbacks.Callback] = (),
    ) -> Curves:
        """Train ``model`` in place, for ``rounds`` of ``steps`` batches each, or else of all the batches.

        A round of all the batches is one call of one graph, since a small network would idle between steps.
        A ``validation`` of inputs and targets gets its loss alone, far sooner than by ``Model.evaluate``.
        Gives the learning curves, with a point for each round.
        """
        with _idle_lock:
            if kept := next((each for each in _idle if each.key == self.key), None):
                _idle.remove(kept)
        compiled = kept or _Compiled(self, model, steps)
        compiled.restart(model)
        if isinstance(validation, tuple):
            callbacks, validation = [compiled.watching(*validation), *callbacks], None
        with self.placement():
            history = compiled.model.fit(
                self.prefetched(batches),
                validation_data=None if validation is None else self.prefetched(validation),
                epochs=rounds,
                steps_per_epoch=steps,
                callbacks=list(callbacks),
                shuffle=False,
                verbose=0,
            ).history
        model.set_weights(compiled.model.get_weights())
        with _idle_lock:
            _idle.append(compiled)
        sides = {name: "held_out" if name.startswith("val_") else "training" for name in history}
        curves = {f"{name.removeprefix('val_')}/{side}": history[name] for name, side in sides.items()}
        taken = [(steps or len(batches)) * (done + 1.0) for done in range(len(history["loss"]))]
        return curves | {"step": taken, "epoch": [step / steps_per_epoch for step in taken]}

    @property
    def key(self) -> Hashable:
        """What two fits must share to run in the same graphs."""
        return self.design, self.devices, self.fused

    def placement(self) -> AbstractContextManager[object]:
        """Put operations on the one device. With several, ``tf.distribute`` places them."""
        return tf.device(self.devices[0]) if len(self.devices) == 1 else nullcontext()

    def prefetched(self, batches: tf.data.Dataset) -> tf.data.Dataset:
        """Keep the next batches ready where they are needed."""
        options = tf.data.Options()
        options.autotune.enabled = False  # there is nothing to tune, and its thread holds up each round's end
        batches = batches.with_options(options)
        if len(self.devices) == 1:
            return batches.apply(tf.data.experimental.prefetch_to_device(self.devices[0], 2))
        return batches.prefetch(2)


class _Compiled:
    """A copy of a network, with its optimizer and traced graphs."""

    def __init__(self, trainer: Trainer, model: keras.Model, steps: int | None) -> None:
        self.key, several = trainer.key, len(trainer.devices) > 1
        strategy = (
            tf.distribute.MirroredStrategy(trainer.devices) if several else tf.distribute.get_strategy()
        )
        with strategy.scope(), trainer.placement():
            self.model, optimizer = keras.models.clone_model(model, recursive=True), trainer.optimizer()
            self._variables = [*self.model.variables]
            self.model.compile(
                optimizer,
                trainer.loss,
                metrics=list(trainer.metrics),
                steps_per_execution=1 if steps else _WHOLE_PASS,
                jit_compile=False,
            )
            optimizer.build(self.model.trainable_variables)
        if trainer.fused and sys.platform == "linux":  # Keras's own switch refuses while runs are repeatable.
            self.model.train_step = tf.function(self.model.train_step, jit_compile=True, autograph=False)
        self._variables += optimizer.variables
        self._new_optimizer = [variable.numpy() for variable in optimizer.variables]
        self._loss = tf.function(
            lambda x, y: self.model.compute_loss(x, y, self.model(x)),
            [tf.TensorSpec(model.inputs[0].shape), tf.TensorSpec((None,))],
            autograph=False,
        )

    def watching(self, inputs: np.ndarray, targets: np.ndarray) -> keras.callbacks.Callback:
        """Give the callback that logs ``val_loss`` for those after it."""
        x, y = tf.constant(inputs, "float32"), tf.constant(targets, "float32")
        return keras.callbacks.LambdaCallback(
            on_epoch_end=lambda _, logs: logs.update(val_loss=self._loss(x, y).numpy().item())
        )

    def restart(self, model: keras.Model) -> None:
        for variable, value in zip(self._variables, [*model.variables, *self._new_optimizer], strict=True):
            variable.assign(value)
