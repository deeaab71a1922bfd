"""`--rehearse`: a profile cut short, on random weights of its models' architectures."""
