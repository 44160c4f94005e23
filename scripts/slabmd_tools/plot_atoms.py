"""One frame, with the atoms at their true size."""

from __future__ import annotations

import argparse

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.collections import EllipseCollection
from matplotlib.colors import Normalize
from matplotlib.patches import Patch

from slabmd_tools.blocks import check_rank
from slabmd_tools.frames import Frames
from slabmd_tools.plot_slabs import draw_faces, draw_halo, frame_the_box
from slabmd_tools.scene import Scene, usual_colouring
from slabmd_tools.sizes import radii
from slabmd_tools.style import legend_beside, literal, moment, new_figure, save

LONGER_SIDE = 7.0  # inches


def atoms(options: argparse.Namespace) -> None:
    run = Frames(options.files[0], wanted=options.frames)
    frame = run.chosen[-1]
    run.chosen = [frame]
    check_rank(run, options.rank)
    colouring = options.colour or usual_colouring(run, frame)
    scene = Scene(run, frame, radii(run, options.system), colouring, options.rank)

    extent = abs(scene.view.vectors).sum(axis=0)
    inches = LONGER_SIDE / extent.max()  # for each unit of length
    figure, (axes,) = new_figure(size=tuple(np.maximum(inches * extent, (4, 2)) + np.array([1.6, 1.2])))
    diameters = 2 * scene.radii
    # In points. The rims of small atoms are thinner, or they would hide the colour.
    rims = np.where(scene.ringed, 1.6, 0.35) * np.minimum(diameters * inches * 72 / 12, 1)
    disks = EllipseCollection(
        diameters,
        diameters,
        0,
        units="xy",
        offsets=np.column_stack([scene.across, scene.up]),
        offset_transform=axes.transData,
        facecolors=scene.colours,
        edgecolors="black",
        linewidths=rims,
    )
    axes.add_collection(disks)
    draw_faces(axes, scene.view, scene.rank)
    if scene.has_cut:
        draw_halo(axes, scene.view, scene.rank, scene.caption)
    frame_the_box(axes, scene.view, run.units, margin=scene.radii.max(initial=0))

    key = scene.key
    if key.scale:
        scale = ScalarMappable(Normalize(0, key.top), key.scale)
        figure.colorbar(scale, cax=axes.inset_axes((1.02, 0, 0.03, 1)), label=key.title)
    elif key.names:
        patches = [Patch(color=colour) for _, colour in key.names]
        legend_beside(axes, patches, [name for name, _ in key.names], title=key.title)
    title = f"{literal(run.title)}\natoms by {colouring} at {moment(run, frame)}"
    axes.set_title(title, loc="left", fontsize="medium")
    save(figure, options.output)
