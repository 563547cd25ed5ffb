"""Bounding how far a map stretches the rays from a centre, out to an ellipsoid.

There are two proofs, and either is enough. `cones.Rays` serves any continuous map. `taylor.Taylor`
serves smooth maps, and loses far less.
"""
