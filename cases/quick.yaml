# The default suite.
version: 1
draw: pairs # every pair of features, and then random cases up to the count
count: 2000
chosen: all # from edition 2, and beside the count: real sizes, hostile values and histories
rounds: 1
max_width: 65536
max_drawn: 262144 # a case with more elements than this repeats a tile
shapes: # these are always there
  - 4,2,2,4 # shows a race in dgamma
  - 2,3,4,5 # which this one hides
  - 2,3,768
  - 2,8,1024
