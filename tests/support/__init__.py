"""What the tests share: starting slabmd, writing system files, and an independent force field."""

from support.program import MPIRUN, ROOT, SLABMD, Program, Result
from support.system import System

__all__ = ["MPIRUN", "ROOT", "SLABMD", "Program", "Result", "System"]
