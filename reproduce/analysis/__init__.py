"""From a run's records to the numbers in results.json. Nothing here loads a model or writes."""
