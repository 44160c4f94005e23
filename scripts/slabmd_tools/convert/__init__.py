"""slabmd-convert. A reader (lammps/, openmm/) fills a System, which checks.py vets and writer.py stores."""
