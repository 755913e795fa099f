"""Asking an LLM, under the daily cap. What it is asked belongs to the packages above."""
