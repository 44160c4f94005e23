"""slabmd-watch: a live page that shows a simulation."""
