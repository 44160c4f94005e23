"""LAMMPS input. script.py yields commands, interpreter.py applies them, build.py makes the System."""
