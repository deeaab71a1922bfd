"""The REAMS algorithm, with the problems, models, sandbox and judge that it needs."""
