"""OpenMM's serialized XML, read without OpenMM; and through OpenMM, the files of AMBER, GROMACS and CHARMM."""
