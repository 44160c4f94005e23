"""The code behind the slabmd-* scripts."""
