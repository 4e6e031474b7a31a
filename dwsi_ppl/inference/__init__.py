"""From a target's arrays to a fitted model. Start at engine.py, which lists the steps."""
