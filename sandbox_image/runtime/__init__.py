"""What a program finds inside its confinement: libraries, seeds and captured figures."""
