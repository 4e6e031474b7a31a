"""The public functions, and the steps that take them from files through inference to results."""
