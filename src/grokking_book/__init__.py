"""Rerun papers on how small transformers come to generalise. Start from `core` and `modular`."""
