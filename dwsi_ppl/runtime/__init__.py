"""Taking targets through a fit: settings, batches, workers, memory and progress."""
