# Each op just past 2^31 and 2^32 elements, in the subject's narrowest dtype.
version: 1
draw: huge
