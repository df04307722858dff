"""Models as data frames, and side by side."""
