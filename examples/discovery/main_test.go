package main

func Example() {
	main()
	// Output:
	//   the balancer sees []
	// web-1 starts
	//   the balancer sees [web-1:8000]
	// web-2 starts
	//   the balancer sees [web-1:8000 web-2:8000]
	// web-3 starts
	//   the balancer sees [web-1:8000 web-2:8000 web-3:8000]
	// web-1 shuts down
	//   the balancer sees [web-2:8000 web-3:8000]
	// web-2 crashes, and its session expires
	//   the balancer sees [web-3:8000]
}
