"""From stored runs to DataFrames, and from those to figures with intervals and to verdicts."""
