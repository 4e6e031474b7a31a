"""The parts of `experiments/bench_speed.py`."""
