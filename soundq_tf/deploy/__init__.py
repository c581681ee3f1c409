"""Exports, and prediction from them. Prediction does not import TensorFlow."""

from soundq_tf.deploy.predict import load_predictor

__all__ = ["load_predictor"]
