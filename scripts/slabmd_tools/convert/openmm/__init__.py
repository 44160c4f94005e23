"""OpenMM's serialized XML, read without OpenMM; and through OpenMM, AMBER, GROMACS and CHARMM files."""
