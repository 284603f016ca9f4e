"""Each work's figures, drawn from the results of a run."""
