"""A second opinion on each schedule, from running the loops. It shares no reasoning with the analysis."""
