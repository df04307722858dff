"""Average slopes and predictions."""
