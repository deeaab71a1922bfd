"""From a profile to what a run will do and needs, before anything long starts."""
