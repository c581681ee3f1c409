"""A seeded random search by keras-tuner, whose chief is this process and whose workers may be anywhere."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import grpc
import keras_tuner
from keras_tuner.src import protos
from keras_tuner.src.distribute.oracle_chief import OracleServicer
from keras_tuner.src.distribute.oracle_client import OracleClient

from soundq_tf.training.workers import Workers

Values = dict[str, Any]
Options = Mapping[str, Sequence[Any]]


def best_values(
    options: Options, error: Callable[[str, Values], float], trials: int, seed: int, workers: Workers
) -> Values:
    """Give the values with the least ``error(trial name, values)``. The first trial takes each first option.

    The seed alone decides the trials, however many workers share them.
    """
    space = keras_tuner.HyperParameters()
    for name, values in options.items():
        space.Choice(name, list(range(len(values))))
    oracle = _Oracle(keras_tuner.Objective("error", "min"), trials, seed=seed, hyperparameters=space)
    oracle.verbose = 0
    with _reachable(oracle, workers.host) as chief:
        list(workers.map(partial(_run_trial, chief, options, error), range(trials)))
    return _values(options, oracle.get_best_trials()[0])


def _run_trial(chief: Any, options: Options, error: Callable[[str, Values], float], tuner: int) -> None:
    """If this worker dies, the task runs again elsewhere, and the chief hands ``tuner`` the same trial."""
    trial = chief.create_trial(f"tuner{tuner}")
    if trial.status == "RUNNING":  # otherwise every combination has been tried
        chief.update_trial(
            trial.trial_id, {"error": error(f"trial{trial.trial_id}", _values(options, trial))}
        )
        trial.status = "COMPLETED"
        chief.end_trial(trial)


def _values(options: Options, trial: Any) -> Values:
    return {name: values[trial.hyperparameters[name]] for name, values in options.items()}


class _Oracle(keras_tuner.oracles.RandomSearchOracle):
    """Keeps no files, since a kill can leave keras-tuner's half written. A resumed search is replayed."""

    def populate_space(self, trial_id: str) -> dict[str, Any]:
        if self.trials:
            return super().populate_space(trial_id)
        return {"status": "RUNNING", "values": dict(self.hyperparameters.values)}

    def save(self) -> None: ...

    def _save_trial(self, trial: Any) -> None: ...


class _Client(OracleClient):
    """keras-tuner's worker side. Its own constructor reads the environment, which threads would share."""

    multi_worker, should_report = False, True

    def __init__(self, address: str) -> None:
        self._address = address
        channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
        self.stub = protos.get_service_grpc().OracleStub(channel)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return _Client, (self._address,)


@contextmanager
def _reachable(oracle: _Oracle, host: str | None) -> Iterator[Any]:
    """Give the oracle itself to threads. For a cluster, serve it at ``host`` and give a client."""
    if host is None:
        yield oracle
        return
    server = grpc.server(ThreadPoolExecutor(1))
    protos.get_service_grpc().add_OracleServicer_to_server(OracleServicer(oracle), server)
    port = server.add_insecure_port(f"{host}:0")
    server.start()
    try:
        yield _Client(f"{host}:{port}")
    finally:
        server.stop(None)
