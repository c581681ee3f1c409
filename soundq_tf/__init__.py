"""Vehicle sound quality with Keras: jury ratings, rattle loudness and psychoacoustic metrics."""
