"""What a run says: the closing table, the HTML pages and the TensorBoard images."""
