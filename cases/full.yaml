# As quick, with each pair of features three times, larger cases, and ten times as many.
version: 1
draw: pairs
count: 20000
chosen: all
rounds: 3
max_width: 131072
max_drawn: 1048576
shapes: [4x2x2x4, 2x3x4x5, 2x3x768, 2x8x1024]
