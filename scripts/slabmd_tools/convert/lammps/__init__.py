"""LAMMPS input. script.py yields commands, interpreter.py applies them to a Setup, build.py makes the System."""
