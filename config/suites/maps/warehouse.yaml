# A warehouse with racks and aisles, 30 m by 15 m, in Nav2's format.
image: warehouse.png
mode: trinary
resolution: 0.05
origin: [-0.1, -0.1, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
