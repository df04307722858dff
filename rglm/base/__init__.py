"""What base R offers around a model: factors, tables, distributions, random numbers, files."""
