"""What every part of the kit uses, and what is particular to none."""
