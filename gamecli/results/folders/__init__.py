"""The protocol by which every command writes a folder: lock, stage, seal and swap."""
