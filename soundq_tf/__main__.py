"""``python -m soundq_tf`` is ``soundq``."""

from soundq_tf.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
