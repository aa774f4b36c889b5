package main

func Example() {
	main()
	// Output:
	// healthy: [w1 w2 w3] unhealthy: [w4]
	// superstep 1: [w1 w2 w3] shortened 2 of 12 distances
	// superstep 2: [w2] died, so [w1 w3] repeat it
	// superstep 2: [w1 w3] shortened 3 of 12 distances
	// superstep 3: [w1 w3] shortened 3 of 12 distances
	// superstep 4: [w1 w3] shortened 2 of 12 distances
	// superstep 5: [w1 w3] shortened 1 of 12 distances
	// superstep 6: [w1 w3] shortened 0 of 12 distances
	// distances: [0 1 2 1 2 3 2 3 4 3 4 5]
}
