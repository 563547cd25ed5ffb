"""Bounding a map's stretch: the ratio |f(c + A u) - f(c)| / |u| on an ellipsoid round a centre c.

There are two proofs, and either is enough. `cones.ConeStretchProof` serves any continuous map.
`taylor.TaylorStretchProof` serves smooth maps, and loses far less.
"""
