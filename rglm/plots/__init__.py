"""Pictures of fits and curves. matplotlib is imported on first use."""
