"""Every key of an .mdp is honoured, harmless, or the switch of a feature that slabmd lacks.

To support a feature, move its keys to HONOURED and read them in run.py or groups.py.
"""

from __future__ import annotations

# With the defaults of GROMACS 2026.
HONOURED = {
    "include": "",
    "define": "",
    "integrator": "md",
    "dt": "0.001",
    "nsteps": "0",
    "emtol": "10",
    "tinit": "0",
    "init-step": "0",
    "comm-mode": "Linear",
    "nstcomm": "100",
    "comm-grps": "",
    "nstxout": "0",
    "nstvout": "0",
    "nstfout": "0",
    "nstlog": "1000",
    "nstenergy": "1000",
    "nstxout-compressed": "0",
    "compressed-x-precision": "1000",
    "coulombtype": "Cut-off",
    "coulomb-modifier": "Potential-shift-Verlet",
    "rcoulomb": "1",
    "epsilon-r": "1",
    "epsilon-rf": "0",
    "vdwtype": "Cut-off",
    "vdw-modifier": "Potential-shift-Verlet",
    "rvdw-switch": "0",
    "rvdw": "1",
    "DispCorr": "No",
    "fourierspacing": "0.12",
    "fourier-nx": "0",
    "fourier-ny": "0",
    "fourier-nz": "0",
    "pme-order": "4",
    "ewald-rtol": "1e-05",
    "ewald-geometry": "3d",
    "epsilon-surface": "0",
    "tcoupl": "No",
    "tc-grps": "",
    "tau-t": "",
    "ref-t": "",
    "pcoupl": "No",
    "pcoupltype": "Isotropic",
    "tau-p": "5",
    "compressibility": "",
    "ref-p": "",
    "refcoord-scaling": "No",
    "ld-seed": "-1",
    "gen-vel": "no",
    "gen-temp": "300",
    "gen-seed": "-1",
    "constraints": "none",
    "compressed-x-grps": "",
    **dict.fromkeys(("annealing", "annealing-npoints", "annealing-time", "annealing-temp"), ""),
    **dict.fromkeys(("freezegrps", "freezedim", "acc-grps", "accelerate", "deform"), ""),
    **{f"electric-field-{axis}": "0 0 0 0" for axis in "xyz"},
    "pbc": "xyz",
    "nwall": "0",
    "wall-type": "9-3",
    "wall-r-linpot": "-1",
    "wall-atomtype": "",
    "wall-density": "",
    "wall-ewald-zfac": "3",
    "pull": "no",
    "pull-ngroups": "1",
    "pull-ncoords": "1",
    "pull-nstxout": "50",
    "pull-nstfout": "50",
    # A # stands for the number of a group or coordinate.
    "pull-group#-name": "",
    "pull-group#-weights": "",
    "pull-group#-pbcatom": "0",
    "pull-coord#-type": "umbrella",
    "pull-coord#-geometry": "distance",
    "pull-coord#-groups": "",
    "pull-coord#-dim": "Y Y Y",
    "pull-coord#-origin": "0 0 0",
    "pull-coord#-vec": "0 0 0",
    "pull-coord#-start": "no",
    "pull-coord#-init": "0",
    "pull-coord#-rate": "0",
    "pull-coord#-k": "0",
}
OLD_NAMES = {
    "nstxtcout": "nstxout-compressed",
    "xtc-precision": "compressed-x-precision",
    "xtc-grps": "compressed-x-grps",
}  # grompp still reads these

# For each switch: the values that leave it off, and what any other value asks for.
OFF = ("no", "false", "0")
UNSUPPORTED = {
    "cutoff-scheme": (("verlet",), "cutoffs between charge groups"),
    "free-energy": (OFF, "free energy perturbation"),
    "simulated-tempering": (OFF, "simulated tempering"),
    "mass-repartition-factor": (("1",), "mass repartitioning by grompp"),
    "morse": (OFF, "Morse bonds"),
    "implicit-solvent": (OFF, "implicit solvent"),
    "energygrp-excl": ((), "exclusions between groups"),
    "energygrp-table": ((), "tabulated potentials"),
    "awh": (OFF, "an AWH bias"),
    "rotation": (OFF, "enforced rotation"),
    "ramd": (OFF, "random acceleration"),
    "disre": (OFF, "distance restraints"),
    "orire": (OFF, "orientation restraints"),
    "cos-acceleration": (OFF, "an acceleration that varies in space"),
    "swapcoords": (OFF, "ion swapping"),
    "adress": (OFF, "adaptive resolution"),
    "QMMM": (OFF, "QM/MM"),
    "qmmm-cp2k-active": (OFF, "QM/MM"),
    "density-guided-simulation-active": (OFF, "fitting to a density"),
    "colvars-active": (OFF, "collective variables"),
    "fmm-backend": (("inactive",), "the fast multipole method"),
    "nnpot-active": (OFF, "a neural network potential"),
    **{f"E-{axis}": (OFF, f"the old form of electric-field-{axis}") for axis in "xyz"},
}

# A log has all the energies of its steps, and each pull's coordinate and force.
OUTPUT = """nstcalcenergy energygrps simulation-part IMD-group print-nose-hoover-chain-variables
pull-print-com pull-print-com1 pull-print-com2 pull-print-ref-value pull-print-components pull-xout-average
pull-fout-average"""
# slabmd misses no pair, solves constraints to its own tolerance, and computes all forces at every step.
NUMERICS = """nstlist rlist verlet-buffer-tolerance verlet-buffer-drift verlet-buffer-pressure-tolerance
periodic-molecules table-extension constraint-algorithm continuation unconstrained-start Shake-SOR shake-tol
lincs-order lincs-iter lincs-warnangle nsttcouple nh-chain-length mts mts-levels mts-level2-forces
mts-level2-factor nstpcouple pull-pbc-ref-prev-step-com"""
# These act only with a setting that is refused.
IDLE = """bd-fric emstep niter fcstep nstcgsteep nbfgscorr rtpi rcoulomb-switch ewald-rtol-lj
lj-pme-comb-rule ensemble-temperature ensemble-temperature-setting pull-cylinder-r pull-constr-tol
pull-coord#-kB pull-coord#-dx pull-coord#-expression pull-coord#-potential-provider disre-weighting
disre-mixed disre-fc disre-tau nstdisreout orire-fc orire-tau orire-fitgrp nstorireout couple-moltype
couple-lambda0 couple-lambda1 couple-intramol init-lambda init-lambda-state delta-lambda nstdhdl fep-lambdas
foreign-lambda mass-lambdas coul-lambdas vdw-lambdas bonded-lambdas restraint-lambdas temperature-lambdas
calc-lambda-neighbors init-lambda-weights init-lambda-counts init-wl-histogram-counts dhdl-print-energy
sc-function sc-alpha sc-power sc-r-power sc-sigma sc-coul sc-gapsys-scale-linpoint-lj
sc-gapsys-scale-linpoint-q sc-gapsys-sigma-lj separate-dhdl-file dhdl-derivatives dh-hist-size
dh-hist-spacing nstexpanded deform-init-flow simulated-tempering-scaling sim-temp-low sim-temp-high E-xt E-yt
E-zt QMMM-grps QMmethod QMMMscheme QMbasis QMcharge QMmult SH CASorbitals CASelectrons SAon SAoff SAsteps
MMChargeScaleFactor bOPT bTS"""
IDLE_PREFIXES = """pull- awh rot- ramd- lmc- wl- adress- qmmm-cp2k- density-guided-simulation- colvars- nnpot-
fmm-"""
# GROMACS itself makes no use of these.
UNUSED = """title cpp domain-decomposition andersen-seed dihre dihre-fc dihre-tau nstdihreout nstcheckpoint
optimize-fft rlistlong nstcalclr ns-type gb-algorithm nstgbradii rgbradii gb-epsilon-solvent gb-saltconc
gb-obc-alpha gb-obc-beta gb-obc-gamma gb-dielectric-offset sa-algorithm sa-surface-tension user1-grps
user2-grps userint1 userint2 userint3 userint4 userreal1 userreal2 userreal3 userreal4"""
HARMLESS = " ".join((OUTPUT, NUMERICS, IDLE, UNUSED)).split()
