"""What lies under each pixel, before any light falls on it."""

from dataclasses import dataclass

import numpy as np

from .colon import Colon
from .maths import Floats, dot, smoothstep, unit
from .mucosa import Mucosa
from .polyps import EXAMINED, GLIMPSED, Polyp
from .tracing import head_start, march


@dataclass(frozen=True)
class Tissue:
    """The last axis of each array runs over pixels."""

    depths: Floats
    normals: Floats
    colours: Floats
    ripples: Floats  # the wet film's slope in two directions
    polyp: Floats  # 1 on a polyp, 0 on the wall


class Scene:
    """A colon with two polyps, all drawn from one seed."""

    def __init__(self, seed: int) -> None:
        shape, texture, first, second = np.random.default_rng(seed).spawn(4)
        self.colon = Colon(shape)
        self.mucosa = Mucosa(texture)
        self.glimpsed = Polyp(first, GLIMPSED, self.colon)
        self.examined = Polyp(second, EXAMINED, self.colon)

    def head_start(self, origin: Floats, rays: Floats) -> Floats:
        """How far each ray can safely go before ray marching begins."""
        return head_start(self.colon.clearance, origin, rays)

    def trace(self, origin: Floats, rays: Floats, start: Floats, pixel_angle: float) -> Tissue:
        """Ray-march from `start` to the nearest surface. `pixel_angle` sets the texture's detail."""
        depths = march(self.colon.clearance, origin, rays, start)
        # Only the few rays that pass close to a polyp pay for its shape.
        for polyp in (self.glimpsed, self.examined):
            offset = polyp.centre - origin
            along = dot(rays, offset)
            chord = polyp.reach**2 - dot(offset, offset) + along * along
            entry = np.maximum(along - np.sqrt(np.maximum(chord, 0)), 0.1)
            close = np.flatnonzero((chord > 0) & (along > 0) & (entry < depths))
            if close.size:
                found = march(polyp.clearance, origin, rays.take(close, 1), entry[close])
                depths[close] = np.minimum(depths[close], found)

        points = origin + rays * depths
        normals, angle, z, fold = self.colon.surface(points)
        footprint = depths * pixel_angle / np.sqrt(np.abs(dot(normals, rays)) + 0.05)
        colours, ripples = self.mucosa.look_up(angle, z, fold, footprint)
        share = np.zeros_like(depths)
        for polyp in (self.glimpsed, self.examined):
            offsets = points - polyp.centre
            distance = np.sqrt(dot(offsets, offsets)) / polyp.reach
            if (close := np.flatnonzero(distance < 1)).size:
                colours[:, close], ripples[:, close], own, share[close] = polyp.paint(
                    points[:, close], colours[:, close], ripples[:, close]
                )
                wall = smoothstep(0.8, 1, distance[close])
                normals[:, close] = unit(own + (normals[:, close] - own) * wall)
        return Tissue(depths=depths, normals=normals, colours=colours, ripples=ripples, polyp=share)
