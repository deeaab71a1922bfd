"""The trainings, and the policies that they gave."""
