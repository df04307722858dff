"""Tests of terms and of nested models, and the search by AIC."""
