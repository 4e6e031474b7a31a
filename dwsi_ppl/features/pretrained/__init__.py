"""Pretrained transformers: finding their files, reading them, and running them."""
