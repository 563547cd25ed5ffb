# Basins of GDA and OMD on those of Gupta's functions that attract either (for verify)
game: [f2, f4, f5, f6, f7, f8]
algorithm: [gd, omd]
alpha: 0.05
region: [-3, 3]
