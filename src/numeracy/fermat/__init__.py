"""The FERMAT method: scoring, samples and the audit."""
