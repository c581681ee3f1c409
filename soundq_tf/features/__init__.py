"""Keras layers that turn sound pressure into features, and the tf.data pipelines that use them."""
