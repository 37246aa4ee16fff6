"""Seeded scenes, rendered from labelled footage, in which the target is easily mistaken."""
