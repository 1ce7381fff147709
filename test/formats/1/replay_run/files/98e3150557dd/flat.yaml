# Two rooms with some furniture, 6 m by 4 m, in Nav2's format.
image: flat.png
mode: trinary
resolution: 0.05
origin: [-3.5, -2.5, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
