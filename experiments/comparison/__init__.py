"""The parts of `experiments/run.py`: systems, their training and scores, tables and figures."""
