"""Dates as people write them. `column` reads a file's dates, with `years` and `days` to parse."""
