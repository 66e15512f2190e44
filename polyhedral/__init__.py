"""The model of a region, its analysis and its schedules."""
