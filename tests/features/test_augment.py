import warnings

import keras
import numpy as np
import pytest
import tensorflow as tf

from soundq_tf.features.augment import SpecAugment

ONES = np.ones((1500, 100, 80), np.float32)


def masked(layer, images=ONES):
    return layer(images, training=True).numpy()


def runs(zero):
    """The start and length of each row's one run of True."""
    assert (np.abs(np.diff(zero.astype(int), prepend=0, append=0)).sum(axis=1) == 2).all()
    return zero.argmax(axis=1), zero.sum(axis=1)


def test_masks_are_drawn_per_example_from_the_papers_ranges():
    zero = masked(SpecAugment()) == 0
    frames, bands = zero.all(axis=2), zero.all(axis=1)
    assert (zero == frames[:, :, None] | bands[:, None, :]).all()
    for mask, longest, size in ((frames, 25, 100), (bands, 20, 80)):
        starts, lengths = runs(mask)
        assert set(lengths) == set(range(1, longest + 1))
        assert set(starts) == set(range(size - longest + 1))


def test_only_training_is_masked_and_masks_can_be_turned_off():
    assert (SpecAugment()(ONES[:4]).numpy() == 1).all()
    assert (masked(SpecAugment(0, 0), ONES[:4]) == 1).all()


def test_a_seed_repeats_its_masks_which_change_from_batch_to_batch():
    layer = SpecAugment(seed=3)
    first, second = masked(layer, ONES[:8]), masked(layer, ONES[:8])
    copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(layer))
    assert (masked(copy, ONES[:8]) == first).all()
    assert (first != second).any()
    assert (first != masked(SpecAugment(seed=4), ONES[:8])).any()


def test_masks_the_same_axes_as_tensorflow_io(request):
    with warnings.catch_warnings(action="ignore"):  # it reports that its native library does not load
        audio = pytest.importorskip("tensorflow_io").audio
        tf.random.set_seed(0)
        request.addfinalizer(lambda: tf.random.set_seed(None))  # or it would change later tests' shuffles
        theirs = np.array([audio.freq_mask(ONES[0], 21) for _ in range(200)]) == 0
    ours = masked(SpecAugment(20, 0), ONES[:200]) == 0
    for zero in (theirs, ours):
        assert (zero == zero[:, :1]).all()
    assert ours.mean() == pytest.approx(theirs.mean(), abs=0.025)
