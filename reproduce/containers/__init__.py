"""The two images, and the containers that a run happens in."""
